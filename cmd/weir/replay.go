package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/status/terminal"
)

func (d *dlq) replayCommand() *cobra.Command {
	var cfg replay.Config
	cmd := &cobra.Command{
		Use:   "replay [partition@offset]...",
		Short: "Send the origins of dead letters back to their topic, each once",
		Long: `Send the origins of dead letters back to their source topic, or to another:
of the letters that are named, or else of all that pass the filters.

A ledger topic records each origin in the transaction that sends it. So it is safe
to run this again, with any filters, or after it was killed: nothing is sent twice
to a reader of committed records.

The whole origin goes through the pipeline again. After a flat-map, its parts that
had succeeded are output again, and a window that has closed drops it as late.`,
		Example: `  weir dlq replay --bootstrap-servers localhost:9092 --topic orders-dlq --step Enrich --dry-run
  weir dlq replay --bootstrap-servers localhost:9092 --topic orders-dlq --step Enrich
  weir dlq replay --bootstrap-servers localhost:9092 --topic orders-dlq --to orders-retry 0@17 2@4`,
	}
	cmd.RunE = run(func(ctx context.Context, ids []string) error {
		cfg.Ledger = cmp.Or(cfg.Ledger, replay.LedgerTopic(d.topic))
		if err := d.checkReplay(cfg, cmd.Flags().Changed("to")); err != nil {
			return err
		}
		return d.replay(ctx, ids, cfg)
	})
	flags := cmd.Flags()
	flags.StringVar(&cfg.To, "to", "", "send to this `topic` (default: each origin's own)")
	flags.BoolVar(&cfg.DryRun, "dry-run", false, "say what would be sent, and change nothing")
	flags.IntVar(&cfg.MaxAttempts, "max-attempts", 3, "refuse a record that has failed again after this `number` of replays")
	flags.BoolVar(&cfg.KeepTimestamps, "keep-timestamps", false, "send the origins' timestamps instead of the present time")
	flags.StringVar(&cfg.Ledger, "ledger-topic", "", "keep the ledger in this `topic` (default: "+replay.LedgerTopic("<topic>")+")")
	must(cmd.RegisterFlagCompletionFunc("to", d.completeTopic))
	return cmd
}

// checkReplay refuses an empty --to, as an unset shell variable gives, which would mean the source topics.
func (d *dlq) checkReplay(cfg replay.Config, hasTo bool) error {
	switch {
	case cfg.MaxAttempts < 1:
		return usagef("--max-attempts must be at least 1")
	case hasTo && cfg.To != "" && (cfg.To == d.topic || cfg.To == cfg.Ledger):
		return usagef("--to must be neither the dead-letter topic nor the ledger")
	case cfg.Ledger == d.topic:
		return usagef("--ledger-topic must not be the dead-letter topic")
	case hasTo:
		if err := checkTopicName("--to", cfg.To); err != nil {
			return err
		}
	}
	return cmp.Or(checkTopicName("--topic", d.topic), checkTopicName("--ledger-topic", cfg.Ledger))
}

func (d *dlq) replay(ctx context.Context, ids []string, cfg replay.Config) error {
	r, err := d.read(ctx, ids)
	if err != nil {
		return err
	}
	defer r.client.Close()
	cfg.LedgerProgress = func(done, total int64) { d.bar.Set("Reading the ledger", done, total) }
	sending, err := replay.New(ctx, r.client, d.kafka.connect, cfg)
	if err != nil {
		return err
	}
	defer sending.Close()

	err = r.each(ctx, 0, func(l letter) error {
		err := sending.Offer(ctx, l.Letter, l.at)
		refusal, refused := errors.AsType[replay.Refusal](err)
		if !refused {
			return err
		}
		if sending.Tally.Refused[refusal.Reason] <= mostNotes {
			d.notef("refused %s: %v", letterID(l.at), refusal)
		}
		return nil
	})
	if err == nil {
		err = sending.Flush(ctx)
	}
	report := newReplayReport(r, sending)
	if err != nil {
		return report.stopped(ctx, err)
	}
	if d.json {
		err = d.printJSON(report)
	} else {
		err = d.print(report.text())
	}
	if err == nil && report.Refused > 0 {
		err = exitError{exitRefused, fmt.Errorf("refused %s", plural(report.Refused, "letter"))}
	}
	return err
}

// replayReport is a public contract. Matched is the sum of the four counts after it.
type replayReport struct {
	Topic           string                  `json:"topic"`
	Ledger          string                  `json:"ledger_topic"`
	DryRun          bool                    `json:"dry_run"`
	Matched         int64                   `json:"matched"`
	Replayed        int64                   `json:"replayed"`
	AlreadyReplayed int64                   `json:"already_replayed"`
	SameOrigin      int64                   `json:"same_origin"`
	Refused         int64                   `json:"refused"`
	Unreadable      int64                   `json:"unreadable"`
	ReplayedTo      map[string]int64        `json:"replayed_to"`
	RefusedFor      map[replay.Reason]int64 `json:"refused_for"`
}

func newReplayReport(r *reading, sending *replay.Replay) replayReport {
	t := sending.Tally
	return replayReport{
		Topic: r.topic, Ledger: sending.Ledger, DryRun: sending.DryRun, Matched: r.matched, Unreadable: r.unreadable,
		Replayed: sum(t.Replayed), AlreadyReplayed: t.Earlier, SameOrigin: t.Shared, Refused: sum(t.Refused),
		ReplayedTo: t.Replayed, RefusedFor: t.Refused,
	}
}

func sum[K comparable](counts map[K]int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

// stopped adds to an error how far the replay came.
func (r replayReport) stopped(ctx context.Context, err error) error {
	if r.Replayed == 0 || r.DryRun {
		return err
	}
	status := exitFailed
	if ctx.Err() != nil {
		status, err = exitInterrupted, errInterrupted
	}
	return exitError{status, fmt.Errorf("stopped after replaying %s, and it is safe to run again: %w", plural(r.Replayed, "record"), err)}
}

var refusalTexts = map[replay.Reason]string{
	replay.NoSource:     "the origin is masked, or is not a Kafka record",
	replay.SourceGone:   "the origin is no longer in its topic",
	replay.AttemptLimit: "replayed too often; see --max-attempts",
	replay.TooLarge:     "too large for the destination",
	replay.KeyRequired:  "no key, and the destination is compacted",
	replay.BadTimestamp: "a timestamp that cannot be written; see --keep-timestamps",
}

func (r replayReport) text() string {
	table, verb := terminal.Table{Right: []int{0}}, "replayed"
	if r.DryRun {
		verb = "would be replayed"
	}
	table.Add(terminal.Count(r.Matched), "matched in "+r.Topic)
	if r.Replayed == 0 {
		table.Add("0", verb)
	}
	for _, topic := range slices.Sorted(maps.Keys(r.ReplayedTo)) {
		table.Add(terminal.Count(r.ReplayedTo[topic]), verb+" to "+topic)
	}
	if r.AlreadyReplayed > 0 {
		table.Add(terminal.Count(r.AlreadyReplayed), "already replayed by an earlier run")
	}
	if r.SameOrigin > 0 {
		table.Add(terminal.Count(r.SameOrigin), "with the same origin as another letter")
	}
	for _, reason := range slices.Sorted(maps.Keys(r.RefusedFor)) {
		table.Add(terminal.Count(r.RefusedFor[reason]), "refused: "+refusalTexts[reason])
	}
	return table.Page()
}

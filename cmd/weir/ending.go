package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/letters/order"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/status/terminal"
)

// ending is what replay, resume and discard share: each brings letters to an end, and has the ledger record that.
type ending struct {
	*dlq
	action replay.State
	config replay.Config
	fixes  fixFlags
	end    func(*replay.Run, context.Context, replay.Letter, order.Fix) error
}

// addSendingFlags adds those of replay and resume.
func (e *ending) addSendingFlags(cmd *cobra.Command, attempts int, attemptsUsage string) {
	flags := cmd.Flags()
	flags.BoolVar(&e.config.DryRun, "dry-run", false, "say what would be sent, and change nothing")
	flags.IntVar(&e.config.MaxAttempts, "max-attempts", attempts, attemptsUsage)
	flags.Float64Var(&e.config.Rate, "rate", 0, "send at most this `number` of letters a second (default: no limit)")
	e.fixes.add(cmd)
	e.schemas.add(cmd)
}

func (e *ending) checkSendingFlags(cmd *cobra.Command, ids []string) error {
	switch rate := e.config.Rate; {
	case e.config.MaxAttempts < 1:
		return usagef("--max-attempts must be at least 1")
	case cmd.Flags().Changed("rate") && (!(rate > 0) || math.IsInf(rate, 0)):
		return usagef("--rate must be a number above 0; leave it out for no limit")
	}
	return e.fixes.check(cmd, ids)
}

func (e *ending) run(ctx context.Context, ids []string) error {
	r, err := e.read(ctx, ids)
	if err != nil {
		return err
	}
	defer r.close()
	if err := checkTopicName("--ledger-topic", e.ledger); err != nil {
		return err
	}
	fixOf, err := e.loadFixes(ctx, r)
	if err == nil && e.filter.pending {
		err = r.readStandings(ctx)
	}
	if err != nil {
		return err
	}
	var run *replay.Run
	e.config.Ledger, e.config.LedgerProgress, e.config.All = e.ledger, e.showLedgerProgress, r.all(ctx)
	e.config.Refused = func(l replay.Letter, refusal replay.Refusal) {
		if run.Tally.Refused[refusal.Reason] <= mostNotes {
			e.notef("refused %s: %v", letterID(l.At), refusal)
		}
	}
	if run, err = replay.New(ctx, r.client, e.kafka.connect, e.config); err != nil {
		return err
	}
	defer run.Close()

	err = r.each(ctx, 0, func(l letter) error { return e.end(run, ctx, l.Letter, fixOf(l.Letter)) })
	if err == nil {
		err = run.ResumeJoined(ctx)
	}
	if err == nil {
		err = run.Flush(ctx)
	}
	if err != nil {
		return e.stopped(ctx, sum(run.Tally.Done), err)
	}
	return e.report(r, run.Tally)
}

// stopped adds to an error how far the run came.
func (e *ending) stopped(ctx context.Context, done int64, err error) error {
	if done == 0 || e.config.DryRun {
		return err
	}
	status := exitFailed
	if ctx.Err() != nil {
		status, err = exitInterrupted, errInterrupted
	}
	progress := map[replay.State]string{
		replay.Replayed: "replaying " + plural(done, "record"), replay.Resumed: "resuming " + plural(done, "letter"), replay.Discarded: "discarding " + plural(done, "letter"),
	}
	return exitError{status, fmt.Errorf("stopped after %s, and it is safe to run again: %w", progress[e.action], err)}
}

// endingReport is the part of a public contract that the three commands share.
type endingReport struct {
	Topic   string `json:"topic"`
	Ledger  string `json:"ledger_topic"`
	DryRun  bool   `json:"dry_run"`
	Matched int64  `json:"matched"`
	// EndedOtherwise counts the letters that another of the commands had ended.
	EndedOtherwise int64 `json:"ended_otherwise"`
	Unreadable     int64 `json:"unreadable"`
}

// sendingReport is the part that replay and resume share.
type sendingReport struct {
	endingReport
	Changed    int64                   `json:"changed"`
	Refused    int64                   `json:"refused"`
	RefusedFor map[replay.Reason]int64 `json:"refused_for"`
}

func (e *ending) report(r *reading, t replay.Tally) (err error) {
	done, already := sum(t.Done), t.Earlier[e.action]
	common := endingReport{e.topic, e.ledger, e.config.DryRun, r.matched, sum(t.Earlier) - already, r.unreadable}
	sending := sendingReport{common, t.Changed, sum(t.Refused), t.Refused}
	switch {
	case !e.json:
		err = e.print(e.text(r.matched, t))
	case e.action == replay.Replayed:
		err = e.printJSON(replayReport{sending, done, already, t.Shared, t.Done})
	case e.action == replay.Resumed:
		err = e.printJSON(resumeReport{sending, done, already + t.Shared, t.Done})
	default:
		err = e.printJSON(discardReport{common, done, already + t.Shared})
	}
	if err == nil && sending.Refused > 0 {
		err = exitError{exitRefused, fmt.Errorf("refused %s", plural(sending.Refused, "letter"))}
	}
	return err
}

func sum[K comparable](counts map[K]int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

var refusalTexts = map[replay.Reason]string{
	replay.NoSource:       "the origin is masked, or is not a Kafka record",
	replay.SourceGone:     "the origin is no longer in its topic",
	replay.AttemptLimit:   "sent too often; see --max-attempts",
	replay.TooLarge:       "too large for the destination",
	replay.KeyRequired:    "no key, and the destination is compacted",
	replay.BadTimestamp:   "a timestamp that cannot be written; see --keep-timestamps",
	replay.BadFix:         "the correction does not apply",
	replay.AlreadyEnded:   "ended before, and the correction was not sent",
	replay.SiblingEnded:   "another letter of the origin has ended otherwise",
	replay.NoInput:        "no stored input",
	replay.MaskedInput:    "the input is masked",
	replay.StepGone:       "the step is gone",
	replay.InputChanged:   "the step's input has changed",
	replay.MayVanish:      "a grouping might drop it as late; see --force",
	replay.NoApplication:  "the application would not read it; see --application-id",
	replay.PartnerLeftOut: "a partner in the join would be left out",
}

func (e *ending) text(matched int64, t replay.Tally) string {
	table, verb := terminal.Table{Right: []int{0}}, string(e.action)
	if e.config.DryRun {
		verb = "would be " + verb
	}
	addSome := func(count int64, what string) {
		if count > 0 {
			table.Add(terminal.Count(count), what)
		}
	}
	table.Add(terminal.Count(matched), "matched in "+e.topic)
	if len(t.Done) == 0 || e.action == replay.Discarded {
		table.Add(terminal.Count(sum(t.Done)), verb)
	} else {
		for _, topic := range slices.Sorted(maps.Keys(t.Done)) {
			addSome(t.Done[topic], verb+map[replay.State]string{replay.Replayed: " to ", replay.Resumed: " through "}[e.action]+topic)
		}
	}
	addSome(t.Changed, "of those with a correction")
	for _, action := range slices.Sorted(maps.Keys(t.Earlier)) {
		addSome(t.Earlier[action], "already "+string(action)+" by an earlier run")
	}
	if e.action == replay.Replayed {
		addSome(t.Shared, "with the same origin as another letter")
	} else {
		addSome(t.Shared, "named more than once")
	}
	for _, reason := range slices.Sorted(maps.Keys(t.Refused)) {
		addSome(t.Refused[reason], "refused: "+refusalTexts[reason])
	}
	return table.Page()
}

package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/letters/replay"
)

func (d *dlq) replayCommand() *cobra.Command {
	e := &ending{dlq: d, action: replay.Replayed, end: (*replay.Run).Replay}
	cmd := &cobra.Command{
		Use:   "replay [partition@offset]...",
		Short: "Send the origins of dead letters back to their topic, each once",
		Long: `Send the origins of dead letters back to their source topic, or to another:
of the letters that are named, or else of all that pass the filters.

A ledger topic records each origin in the transaction that sends it. So it is safe
to run this again, with any filters, or after it was killed: nothing is sent twice
to a reader of committed records.

The whole origin goes through the pipeline again, and to every other reader of its
topic. After a flat-map, its parts that had succeeded are output again. To repeat
only the step that failed, use 'weir dlq resume'.`,
		Example: `  weir dlq replay --bootstrap-servers localhost:9092 --topic orders-dlq --step Enrich --dry-run
  weir dlq replay --bootstrap-servers localhost:9092 --topic orders-dlq --step Enrich --rate 500
  weir dlq replay --bootstrap-servers localhost:9092 --topic orders-dlq --to orders-retry 0@17 2@4
  weir dlq replay --bootstrap-servers localhost:9092 --topic orders-dlq 0@17 --value-file order.json`,
	}
	cmd.RunE = run(func(ctx context.Context, ids []string) error {
		if err := cmp.Or(e.checkSendingFlags(cmd, ids), e.checkDestination(cmd.Flags().Changed("to"))); err != nil {
			return err
		}
		return e.run(ctx, ids)
	})
	e.addSendingFlags(cmd, 3, "refuse a record that has failed again after this `number` of replays")
	cmd.Flags().StringVar(&e.config.To, "to", "", "send to this `topic` (default: each origin's own)")
	cmd.Flags().BoolVar(&e.config.KeepTimestamps, "keep-timestamps", false, "send the origins' timestamps instead of the present time")
	cmd.Flags().BoolVar(&e.config.Force, "force", false, "replay an origin even if another of its letters was resumed or discarded")
	must(cmd.RegisterFlagCompletionFunc("to", d.completeTopic))
	return cmd
}

// checkDestination refuses an empty --to, as an unset shell variable gives, which would mean the source topics.
func (e *ending) checkDestination(given bool) error {
	switch to := e.config.To; {
	case !given:
		return nil
	case to != "" && (to == e.topic || to == cmp.Or(e.ledger, replay.LedgerTopic(e.topic))):
		return usagef("--to must be neither the dead-letter topic nor the ledger")
	}
	return checkTopicName("--to", e.config.To)
}

// replayReport is a public contract. Matched is the sum of the three counts here, Refused and EndedOtherwise.
type replayReport struct {
	sendingReport
	Replayed        int64            `json:"replayed"`
	AlreadyReplayed int64            `json:"already_replayed"`
	SameOrigin      int64            `json:"same_origin"`
	ReplayedTo      map[string]int64 `json:"replayed_to"`
}

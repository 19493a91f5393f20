package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/letters/order"
	"github.com/weirstream/weir/internal/letters/replay"
)

// longestReason is in bytes. The ledger has the reason once for each letter.
const longestReason = 1000

func (d *dlq) discardCommand() *cobra.Command {
	var reason string
	e := &ending{dlq: d, action: replay.Discarded, end: func(run *replay.Run, ctx context.Context, l replay.Letter, _ order.Fix) error {
		return run.Discard(ctx, l, reason)
	}}
	cmd := &cobra.Command{
		Use:   "discard [partition@offset]... --reason text",
		Short: "End dead letters without sending anything",
		Long: `End dead letters without sending anything: those that are named, or else all that
are pending and pass the filters. The ledger records the reason. The letters stay
in their topic, and replay and resume leave them out from then on. Try it with --dry-run first.`,
		Example: `  weir dlq discard --bootstrap-servers localhost:9092 --topic orders-dlq 0@17 --reason "a test order"
  weir dlq discard --bootstrap-servers localhost:9092 --topic orders-dlq --step Revenue --reason "booked by hand" --dry-run`,
		RunE: run(func(ctx context.Context, ids []string) error {
			if reason = strings.TrimSpace(reason); reason == "" || len(reason) > longestReason {
				return usagef("--reason must say why the letters are discarded, in at most %d bytes", longestReason)
			}
			return e.run(ctx, ids)
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, as `text` for the ledger (required)")
	cmd.Flags().BoolVar(&e.config.DryRun, "dry-run", false, "say what would be discarded, and change nothing")
	return cmd
}

// discardReport is a public contract. Matched is the sum of the two counts here and EndedOtherwise.
type discardReport struct {
	endingReport
	Discarded        int64 `json:"discarded"`
	AlreadyDiscarded int64 `json:"already_discarded"`
}

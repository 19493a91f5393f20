package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/letters/replay"
)

func (d *dlq) resumeCommand() *cobra.Command {
	e := &ending{dlq: d, action: replay.Resumed, end: (*replay.Run).Resume}
	e.config.FindTarget = findTarget
	cmd := &cobra.Command{
		Use:   "resume [partition@offset]...",
		Short: "Continue failed elements at the step that failed, each once",
		Long: `Continue the elements of dead letters at the step that failed: of the letters that
are named, or else of all that pass the filters. The pipeline must have weir.Resumable.

Nothing before that step runs again, and the source topic is not written. An element
keeps its origin and its event time. If it fails again, that is a new letter.

The ledger records each letter in the transaction that sends it. So it is safe to run
this again, with any filters, or after it was killed. The application need not be running.`,
		Example: `  weir dlq resume --bootstrap-servers localhost:9092 --topic orders-dlq --step Customer --dry-run
  weir dlq resume --bootstrap-servers localhost:9092 --topic orders-dlq --step Customer --rate 500
  weir dlq resume --bootstrap-servers localhost:9092 --topic orders-dlq --from-file edited.jsonl`,
	}
	cmd.RunE = run(func(ctx context.Context, ids []string) error {
		if err := e.checkSendingFlags(cmd, ids); err != nil {
			return err
		}
		if err := admin.CheckID(e.config.Application); err != nil && cmd.Flags().Changed("application-id") {
			return exitError{exitUsage, err}
		}
		return e.run(ctx, ids)
	})
	e.addSendingFlags(cmd, 10, "refuse an element that has failed again after this `number` of resumes")
	cmd.Flags().StringVar(&e.config.Application, "application-id", "", "resume in the application with this `id` (default: the one that each letter names)")
	cmd.Flags().BoolVar(&e.config.Force, "force", false, "let an element that failed at a dedupe pass it, even if its key was seen, and send one that a grouping might drop")
	return cmd
}

func findTarget(ctx context.Context, client *kgo.Client, id string) (t replay.Target, err error) {
	if invalid := admin.CheckID(id); invalid != nil {
		return replay.Target{Closed: invalid}, nil //nolint:nilerr // It refuses the letters that have this id, and no others.
	}
	t.Topic = admin.ResumeTopic(id)
	if t.Catalog, err = admin.ReadCatalog(ctx, client, id); errors.Is(err, admin.ErrNoCatalog) {
		t.Closed = fmt.Errorf("application %s has not run on these brokers with a resumable step, or it was reset", id)
		return t, nil
	}
	var ended bool
	if err == nil {
		ended, err = admin.HasEnded(ctx, client, id)
	}
	if err != nil {
		return t, fmt.Errorf("application %s: %w", id, err)
	}
	if ended {
		t.Closed = fmt.Errorf("application %s has finished or is being drained; name its successor with --application-id", id)
	}
	return t, nil
}

// resumeReport is a public contract. Matched is the sum of the two counts here, Refused and EndedOtherwise.
type resumeReport struct {
	sendingReport
	Resumed        int64            `json:"resumed"`
	AlreadyResumed int64            `json:"already_resumed"`
	ResumedThrough map[string]int64 `json:"resumed_through"`
}

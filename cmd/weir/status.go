package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/app/admin"
)

func (t *target) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show an application's slots, owners, lag and watermarks",
		Long: `Show an application's slots, owners, lag and watermarks, and its steps' retries, time-outs,
pauses, convictions and skipped elements, as of each slot's last commit. It also names the
calls that have not returned, and the error of a copy that has lately failed.
It joins no group and changes nothing, and works on a stopped application too.`,
		Example: `  weir app status --bootstrap-servers localhost:9092 --application-id orders
  weir app status --bootstrap-servers localhost:9092 --application-id orders --json | jq .source_lag`,
		Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error { return t.status(ctx) }),
	}
}

func (t *target) status(ctx context.Context) error {
	client, err := t.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	s, err := admin.Describe(ctx, client, t.id)
	if err != nil {
		return err
	}
	report := newStatusReport(t.id, s)
	if len(s.Slots) > 0 {
		copies, err := s.ReadCopies(ctx, client, t.id)
		report.hear(copies, err, time.Now())
	}
	switch {
	case t.json:
		err = t.printJSON(report)
	case s.State != admin.Unknown:
		err = t.print(report.text())
	}
	if err == nil && s.State == admin.Unknown {
		err = fmt.Errorf("there is no application %s on these brokers: it has never run here, or it was reset; check --application-id", t.id)
	}
	return err
}

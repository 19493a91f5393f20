package main

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
)

// target is the flags that the app commands share.
type target struct {
	*app
	kafka connection
	id    string
}

func (a *app) appCommand() *cobra.Command {
	t := &target{app: a, kafka: connection{app: a}}
	cmd := group(&cobra.Command{
		Use:   "app",
		Short: "Show the status of an application, skip an element that it is stuck at, drain it or reset it",
		Example: `  weir app status --bootstrap-servers localhost:9092 --application-id orders
  weir app skip   --bootstrap-servers localhost:9092 --application-id orders
  weir app drain  --bootstrap-servers localhost:9092 --application-id orders
  weir app reset  --bootstrap-servers localhost:9092 --application-id orders`,
	}, t.statusCommand(), t.skipCommand(), t.drainCommand(), t.resetCommand())
	t.kafka.addFlags(cmd)
	cmd.PersistentFlags().StringVar(&t.id, "application-id", "", "the `id` that the pipeline has as --weir_application_id (required)")
	return cmd
}

// connect checks the id first. The caller closes the client.
func (t *target) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	if t.id == "" {
		return nil, usagef("--application-id is required")
	}
	if err := admin.CheckID(t.id); err != nil {
		return nil, exitError{exitUsage, err}
	}
	return t.kafka.connect(ctx, options...)
}

// Package drained registers the runner "weir-drained" for Beam's TestDrain. That
// test's pipeline never ends, and leaves it to someone outside to drain it.
package drained

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/embedded"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/runner"
)

func init() { beam.RegisterRunner("weir-drained", execute) }

const id = "conformance"

// execute runs a pipeline on Weir, and fails unless a drain is what ends it.
func execute(ctx context.Context, p *beam.Pipeline) (beam.PipelineResult, error) {
	dir, err := os.MkdirTemp("", "weir-drained-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	broker, err := embedded.Start("", 0)
	if err != nil {
		return nil, err
	}
	defer broker.Close()
	client, err := conn.Connect(ctx, broker.Spec(), admin.DrainOptions(id)...)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	opts := runner.FlagOptions()
	opts.BootstrapServers, opts.ApplicationID, opts.StateDir = []string{broker.Addr()}, id, dir
	running, stop := context.WithCancel(ctx)
	defer stop()
	requested := make(chan error, 1)
	go func() {
		err := drainAtWork(running, client)
		if err != nil {
			stop()
		}
		requested <- err
	}()
	result, err := runner.Run(running, p, opts)
	stop()
	if err := errors.Join(err, <-requested); err != nil {
		return nil, err
	}
	if s, err := admin.Describe(ctx, client, id); err != nil || s.State != admin.Finished || !s.DrainRequested {
		return nil, errors.Join(fmt.Errorf("the application is %s, and was not drained", s.State), err)
	}
	return result, nil
}

// drainAtWork requests the drain once some step has had all its input and goes on, as a splittable DoFn at work does.
func drainAtWork(ctx context.Context, client *kgo.Client) error {
	atWork := func(slot admin.Slot) bool {
		return slices.ContainsFunc(slot.Report.Steps, func(s wire.StepMarks) bool { return s.In == window.MaxTime && s.Out < s.In })
	}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		// There is no plan before the application has its topics.
		if plan, err := admin.PlanDrain(ctx, client, id); err == nil && slices.ContainsFunc(plan.Status.Slots, atWork) {
			return plan.Request(ctx)
		}
	}
	return errors.New("the pipeline has ended before it was drained")
}

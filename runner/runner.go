// Package runner runs Apache Beam pipelines on Apache Kafka.
//
// Import it for its side effects and pass --runner=weir:
//
//	import _ "github.com/weirstream/weir/runner"
//
// or call [Run] with [Options]. There is no cluster to deploy: start more copies
// of the program with the same application id, and they share the work. Kafka
// holds the shuffle and the state, and commits both with the input positions.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/launch"
	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/gosdk"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/status/terminal"
)

// ErrStopped reports that a bounded job was stopped before its end. What it has
// committed is kept: on a real broker, the same command continues from there.
var ErrStopped = errors.New("stopped before the job finished")

// Run runs a pipeline until it finishes or fails. The result has the committed
// metrics of all processes.
//
// When ctx ends, Run commits what it has, hands its slots over and returns. That
// is how an unbounded pipeline ends, so the error is then nil and the result has
// the metrics of this process's slots. For a bounded one the error is [ErrStopped].
//
// `weir app drain` makes any pipeline finish, in all its processes.
func Run(ctx context.Context, p *beam.Pipeline, opts Options) (beam.PipelineResult, error) {
	res, err := run(ctx, p, opts)
	if err != nil {
		return nil, fmt.Errorf("weir: %w", err)
	}
	return res, nil
}

func run(ctx context.Context, p *beam.Pipeline, given Options) (_ *result, err error) {
	begun := false
	defer func() {
		if err != nil && !begun && !given.Check {
			given.Monitor.refuse(cmp.Or(given.ApplicationID, config.DefaultID), err)
		}
	}()
	opts, err := given.config()
	if err = lastEnvironment.Load().check(err); err != nil {
		return nil, err
	}
	gosdk.WarnOfNewerBeam(opts.Logger)
	// As on other runners, a DoFn finds the program's flags among the pipeline options.
	beam.PipelineOptions.LoadOptionsFromFlags(nil)
	graph, err := gosdk.Plan(ctx, p)
	if err != nil {
		return nil, err
	}
	graph.ResumeFrom(admin.ResumeTopic(opts.ApplicationID))
	ctx = spec.WithApplication(ctx, opts.ApplicationID)
	// A stop during the check is no failure, and the launch sees it too.
	if err := gosdk.CheckTopics(ctx, p, opts.Logger); err != nil && ctx.Err() == nil {
		return nil, err
	}
	if opts.Check {
		return &result{id: opts.ApplicationID}, launch.Check(ctx, graph, opts, os.Stdout)
	}
	watcher, stopServing, err := given.watch(opts.Logger)
	if err != nil {
		return nil, err
	}
	begun = true
	defer stopServing()
	if width := terminal.Width(os.Stderr); !graph.Unbounded && width > 0 {
		bar := showProgress(watcher, terminal.Bar{Out: os.Stderr, Width: width}, opts.ApplicationID)
		defer bar.stop()
		opts.Logger = slog.New(&belowBar{opts.Logger.Handler(), bar})
	}
	outcome, err := launch.Run(ctx, process.Job{Plan: graph, Harness: gosdk.InProcess{}, Monitor: watcher}, opts)
	switch {
	case err != nil:
		return nil, err
	case !outcome.Finished && !graph.Unbounded:
		return nil, fmt.Errorf("%w: %w", ErrStopped, context.Cause(ctx))
	}
	return &result{id: opts.ApplicationID, metrics: outcome.Metrics}, nil
}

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
	"os"
	"path/filepath"
	"runtime"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/cluster"
	"github.com/weirstream/weir/internal/embedded"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/sdk"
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
func Run(ctx context.Context, p *beam.Pipeline, opts Options) (beam.PipelineResult, error) {
	res, err := run(ctx, p, opts)
	if err != nil {
		return nil, fmt.Errorf("weir: %w", err)
	}
	return res, nil
}

func run(ctx context.Context, p *beam.Pipeline, opts Options) (*result, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	// As on other runners, a DoFn finds the program's flags among the pipeline options.
	beam.PipelineOptions.LoadOptionsFromFlags(nil)
	graph, err := sdk.Plan(ctx, p)
	if err != nil {
		return nil, err
	}
	outcome, err := runPlan(ctx, graph, opts)
	switch {
	case err != nil:
		return nil, err
	case !outcome.Finished && !graph.Unbounded:
		return nil, fmt.Errorf("%w: %w", ErrStopped, context.Cause(ctx))
	case outcome.Finished && !outcome.Worked:
		opts.Logger.Warn("the job has already finished, so nothing was run; use a new application id to run it again", "application", opts.ApplicationID)
	}
	return &result{id: opts.ApplicationID, metrics: outcome.Metrics}, nil
}

func runPlan(ctx context.Context, graph *plan.Plan, opts Options) (_ cluster.Outcome, err error) {
	cfg := cluster.Config{
		Plan: graph, Harness: sdk.InProcess{}, Log: opts.Logger,
		ApplicationID: opts.ApplicationID,
		Slots:         opts.Parallelism, ReplicationFactor: opts.ReplicationFactor,
		CommitInterval: opts.CommitInterval, CommitGap: opts.CommitGap,
		SessionTimeout: opts.SessionTimeout, TransactionTimeout: opts.TransactionTimeout,
		BundleSize: opts.MaxBundleSize, EpochBytes: 64 << 20, CacheBytes: 32 << 20,
	}
	if cfg.Cluster, err = opts.cluster(); err != nil {
		return cluster.Outcome{}, err
	}
	if opts.embedded() {
		if opts.StateDir, err = temporaryDir(opts.StateDir); err != nil {
			return cluster.Outcome{}, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(opts.StateDir)) }()
		broker, err := embedded.Start(filepath.Join(opts.StateDir, "_broker"), 0)
		if err != nil {
			return cluster.Outcome{}, err
		}
		defer broker.Close()
		cfg.Cluster, cfg.Slots = broker.Spec(), cmp.Or(cfg.Slots, min(runtime.GOMAXPROCS(0), 16))
	}
	if cfg.Disk, err = openStateDir(opts); err != nil {
		return cluster.Outcome{}, err
	}
	defer func() { err = errors.Join(err, cfg.Disk.Close(!opts.embedded())) }()
	return cluster.Run(ctx, cfg)
}

// Package launch runs a plan in this process: it finds or starts a broker, opens the
// state directory, and joins the application. The Go runner and the job server both end here.
package launch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/kafka/embedded"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/status/monitor"
)

// Job is what to run.
type Job struct {
	Plan    *plan.Plan
	Harness bundle.Harness
	// Temporary is set if the application id is used for this run alone. Nothing of it is then kept.
	Temporary bool
	Monitor   *monitor.Monitor
}

// Run is process.Run for options that are complete.
func Run(ctx context.Context, job Job, opts Options) (process.Outcome, error) {
	if err := job.Monitor.Begin(opts.ApplicationID, job.Plan, opts.Logger, time.Now()); err != nil {
		return process.Outcome{}, err
	}
	stopTicks := Every(monitor.TickInterval, job.Monitor.Tick)
	outcome, err := run(ctx, job, opts)
	stopTicks()
	job.Monitor.End(outcome.Finished, err)
	return outcome, err
}

// Every calls f at an interval. Once stop has returned, it does so no more.
func Every(interval time.Duration, f func(now time.Time)) (stop func()) {
	ticker, stopping := time.NewTicker(interval), make(chan struct{})
	go func() {
		for {
			select {
			case now := <-ticker.C:
				f(now)
			case <-stopping:
				return
			}
		}
	}()
	return func() {
		stopping <- struct{}{}
		ticker.Stop()
	}
}

func run(ctx context.Context, job Job, opts Options) (_ process.Outcome, err error) {
	cfg := process.Config{
		Plan: job.Plan, Harness: job.Harness, Monitor: job.Monitor, Log: opts.Logger,
		ApplicationID: opts.ApplicationID,
		Slots:         opts.Parallelism, ReplicationFactor: opts.ReplicationFactor,
		CommitInterval: opts.CommitInterval, CommitGap: opts.CommitGap,
		SessionTimeout: opts.SessionTimeout, TransactionTimeout: opts.TransactionTimeout,
		BundleSize: opts.MaxBundleSize, EpochBytes: 64 << 20, CacheBytes: 32 << 20,
	}
	if cfg.Cluster, err = opts.Cluster(); err != nil {
		return process.Outcome{}, err
	}
	lasting := !opts.Embedded() && !job.Temporary
	if !lasting {
		if opts.StateDir, err = temporaryDir(opts.StateDir); err != nil {
			return process.Outcome{}, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(opts.StateDir)) }()
	}
	if opts.Embedded() {
		broker, err := embedded.Start(filepath.Join(opts.StateDir, "_broker"), 0)
		if err != nil {
			return process.Outcome{}, err
		}
		defer broker.Close()
		cfg.Cluster, cfg.Slots = broker.Spec(), cmp.Or(cfg.Slots, min(runtime.GOMAXPROCS(0), 16))
	} else if job.Temporary {
		defer discard(context.WithoutCancel(ctx), &cfg)
	}
	if cfg.Disk, err = openStateDir(opts); err != nil {
		return process.Outcome{}, err
	}
	defer func() { err = errors.Join(err, cfg.Disk.Close(lasting)) }()

	outcome, err := process.Run(ctx, cfg)
	if err == nil && outcome.Finished && !outcome.Worked {
		opts.Logger.Warn("the job has already finished, so nothing was run; use a new application id to run it again", "application", opts.ApplicationID)
	}
	return outcome, err
}

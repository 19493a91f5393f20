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

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/kafka/embedded"
	"github.com/weirstream/weir/internal/status/monitor"
)

// Run is process.Run with a broker and a state directory. The options must be complete.
func Run(ctx context.Context, job process.Job, opts config.Options) (process.Outcome, error) {
	watched := monitor.Run{Application: opts.ApplicationID, Self: admin.Self().String(), Plan: job.Plan, StuckLimit: opts.StuckLimit, Log: opts.Logger}
	watched.Namer, _ = job.Harness.(bundle.Namer)
	if err := job.Monitor.Begin(watched, time.Now()); err != nil {
		return process.Outcome{}, err
	}
	stopTicks := Every(monitor.TickInterval, "the monitor", opts.Logger, job.Monitor.Tick)
	outcome, err := run(ctx, job, opts)
	stopTicks()
	job.Monitor.End(outcome.Finished, err, time.Now())
	return outcome, err
}

func run(ctx context.Context, job process.Job, opts config.Options) (_ process.Outcome, err error) {
	cluster, err := opts.Cluster()
	if err != nil {
		return process.Outcome{}, err
	}
	lasting := opts.Lasting()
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
		cluster, opts.Parallelism = broker.Spec(), cmp.Or(opts.Parallelism, min(runtime.GOMAXPROCS(0), 16))
	} else if opts.Temporary {
		defer discard(context.WithoutCancel(ctx), cluster, opts.ApplicationID, opts.Logger)
	}
	disk, err := openStateDir(opts)
	if err != nil {
		return process.Outcome{}, err
	}
	defer func() { err = errors.Join(err, disk.Close(lasting)) }()

	outcome, err := process.Run(ctx, job, opts, cluster, disk)
	switch {
	case err != nil || !outcome.Finished:
	case outcome.Drained && outcome.Worked:
		opts.Logger.Info("the application is drained", "application", opts.ApplicationID)
	case outcome.Drained:
		opts.Logger.Warn("the application was drained, so nothing was run; to run the pipeline again, use a new application id or `weir app reset`", "application", opts.ApplicationID)
	case !outcome.Worked:
		opts.Logger.Warn("the job has already finished, so nothing was run; use a new application id to run it again", "application", opts.ApplicationID)
	}
	return outcome, err
}

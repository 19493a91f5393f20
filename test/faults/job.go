package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weirstream/weir/test/faults/check"
	"github.com/weirstream/weir/test/faults/proxy"
)

// usualWorkers is how many run between faults.
const usualWorkers = 2

// subject is a pipeline under test, with its input and its model. Each serves one job.
type subject interface {
	// kinds are the faults that apply to it.
	kinds() []kind
	// prepare creates the topics, and starts to write the input and to watch the output.
	prepare(ctx context.Context, j *job) error
	// args come after the runner's flags.
	args(j *job) []string
	// progress returns a function that reports whether every slot has put out a result of input that is not written yet.
	progress() func() bool
	// resume undoes what a fault has done to the input.
	resume()
	// finish ends the input, so that every result is due. It returns those, and how many records it has written.
	finish(ctx context.Context, j *job) (_ check.Expectation, written int, _ error)
}

// program is what the workers of a job run.
type program struct {
	binary string
	// revised waits for the build that has other structs. Only the suite's own pipeline has one.
	revised func() (string, error)
	flags   []string
	// standbys is that of the workers that start. Faults change it.
	standbys int
	// broken is set if it must fail the checker.
	broken bool
}

// job is one application, from its first input to the checker's verdict.
type job struct {
	*suite
	app, dir string
	subject  subject
	program  program
	// version is that of the workers that start.
	version version
	random  *rand.Rand
	// fail ends the run from another goroutine.
	fail context.CancelCauseFunc

	workers []*worker
	proxies []*proxy.Proxy
	// attempt counts from 1 for each fault.
	attempt int
	// wantsRelay is set in a stretch of faults that are for slots which relay.
	wantsRelay bool
	// victims counts those that have been chosen among such slots' workers, and struckHub is set if this attempt's had the hub.
	victims   int
	struckHub bool
	// mayDie is set while the input has a record that kills workers.
	mayDie atomic.Bool
}

func (j *job) topic(name string) string { return j.app + "-" + name }

func (j *job) anyWorker() *worker { return j.workers[j.random.IntN(len(j.workers))] }

// runJob calls inject while the pipeline runs. It returns the checker's report even if the run has failed in another way.
func (s *suite) runJob(ctx context.Context, app string, of subject, p program, inject func(context.Context, *job) error) (check.Report, error) {
	j := &job{suite: s, app: app, dir: filepath.Join(s.dir, app), subject: of, program: p, version: version{slots: firstSlots}, random: rand.New(rand.NewPCG(s.seed, 2))}
	var running context.Context
	running, j.fail = context.WithCancelCause(ctx)
	defer j.fail(nil)
	log.Print("starting the pipeline")
	if err := os.Mkdir(j.dir, 0o700); err != nil {
		return nil, err
	}
	if err := of.prepare(running, j); err != nil {
		return nil, err
	}
	defer func() {
		_ = j.endAll(context.WithoutCancel(ctx), syscall.SIGKILL) // Any that are left belong to a run that has failed.
		j.closeProxies()
	}()

	err := j.settle(running)
	if err == nil {
		log.Print("the pipeline is running")
		err = inject(running, j)
	}
	if err != nil {
		log.Print(err)
		_ = j.endAll(ctx, syscall.SIGQUIT) // This puts their stacks in their logs.
	}
	report, checkErr := j.verdict(ctx)
	return report, errors.Join(err, checkErr, context.Cause(running))
}

// verdict ends the input, lets the workers finish, and runs the checker.
func (j *job) verdict(ctx context.Context) (check.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*stallLimit)
	defer cancel()
	expected, written, err := j.subject.finish(ctx, j)
	if err != nil {
		return nil, err
	}
	checker, err := check.New(j.kafka.brokers, expected)
	if err != nil {
		return nil, err
	}
	if checker.Inputs != written {
		err = fmt.Errorf("the input has %d records, but %d were written", checker.Inputs, written)
	}
	log.Printf("checking the results of %d input records", checker.Inputs)
	if len(j.workers) > 0 {
		err = errors.Join(err, checker.Await(ctx, j.patience()), j.endAll(ctx, syscall.SIGTERM))
	}
	report, finishErr := checker.Finish(ctx)
	return report, errors.Join(err, finishErr)
}

// patience is how long the checker waits for a missing result. A run that is meant to fail need not wait for those it has lost.
func (j *job) patience() time.Duration {
	if j.program.broken {
		return 3 * time.Second
	}
	return stallLimit / 2
}

// closeProxies closes those whose workers have ended.
func (j *job) closeProxies() {
	j.proxies = slices.DeleteFunc(j.proxies, func(p *proxy.Proxy) bool {
		ended := !slices.ContainsFunc(j.workers, func(w *worker) bool { return w.Proxy == p })
		if ended {
			p.Close()
		}
		return ended
	})
}

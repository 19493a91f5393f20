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

// job is one application, from its first input to the checker's verdict.
type job struct {
	*suite
	app, dir, binary string
	flags            []string
	random           *rand.Rand
	// fail ends the run from another goroutine.
	fail context.CancelCauseFunc

	feed    *feed
	output  *watcher
	workers []*worker
	proxies []*proxy.Proxy
	// attempt counts from 1 for each fault.
	attempt int
	// mayDie is set while the input has a record that kills workers.
	mayDie atomic.Bool
}

func (j *job) topic(name string) string { return j.app + "-" + name }

func (j *job) anyWorker() *worker { return j.workers[j.random.IntN(len(j.workers))] }

// runJob calls inject while the pipeline runs. It returns the checker's report even if the run has failed in another way.
func (s *suite) runJob(ctx context.Context, app, binary string, flags []string, inject func(context.Context, *job) error) (check.Report, error) {
	j := &job{suite: s, app: app, dir: filepath.Join(s.dir, app), binary: binary, flags: flags, random: rand.New(rand.NewPCG(*seed, 2))}
	var running context.Context
	running, j.fail = context.WithCancelCause(ctx)
	defer j.fail(nil)
	log.Print("starting the pipeline")
	if err := j.prepare(running); err != nil {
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

func (j *job) prepare(ctx context.Context) (err error) {
	var outputs []string
	for _, name := range check.Outputs {
		outputs = append(outputs, j.topic(name))
	}
	// The input's timestamps are a year old. The outputs keep Kafka's retention of a week.
	err = errors.Join(os.Mkdir(j.dir, 0o700), j.kafka.createTopics(ctx, 1, nil, outputs...),
		j.kafka.createTopics(ctx, slots, map[string]*string{"retention.ms": new("-1")}, j.topic("events")))
	if err != nil {
		return err
	}
	j.feed, err = newFeed(j.kafka, j.topic("events"), j.dir)
	if err != nil {
		return err
	}
	go j.feed.run(ctx)
	j.output, err = watch(ctx, j.kafka.brokers, j.app)
	return err
}

// verdict ends the input, lets the workers finish, and runs the checker.
func (j *job) verdict(ctx context.Context) (check.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*stallLimit)
	defer cancel()
	written, err := j.feed.finish(ctx)
	if err != nil {
		return nil, err
	}
	checker, err := check.New(ctx, j.kafka.brokers, j.app, j.feed.paths)
	if err != nil {
		return nil, err
	}
	if checker.Inputs != written {
		err = fmt.Errorf("the input has %d lines, but %d were written", checker.Inputs, written)
	}
	log.Printf("checking the results of %d input lines", checker.Inputs)
	if len(j.workers) > 0 {
		err = errors.Join(err, checker.Await(ctx, j.patience()), j.endAll(ctx, syscall.SIGTERM))
	}
	report, finishErr := checker.Finish(ctx)
	return report, errors.Join(err, finishErr)
}

// patience is how long the checker waits for a missing result. A run that is meant to fail need not wait for those it has lost.
func (j *job) patience() time.Duration {
	if j.binary != j.suite.binary {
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

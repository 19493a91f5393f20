package main

import (
	"context"
	"os"
	"syscall"
)

// killAtRandom kills a worker, and at times also its successor while that starts, joins or restores.
func (j *job) killAtRandom(ctx context.Context) error {
	if err := j.end(ctx, j.victim(ctx), syscall.SIGKILL); err != nil || j.random.IntN(5) > 0 {
		return err
	}
	successor, err := j.start()
	if err == nil {
		err = j.sleepUpTo(ctx, sessionTimeout*3/2)
	}
	if err != nil {
		return err
	}
	return j.end(ctx, successor, syscall.SIGKILL)
}

// rescale goes through 1, 3, 2 and 1 workers.
func (j *job) rescale(ctx context.Context) error {
	for _, n := range []int{1, 3, 2, 1} {
		if err := j.scale(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

// rescale does so while events keep coming for the same windows.
func (e *events) rescale(j *job, ctx context.Context) error {
	e.feed.freeze(true)
	_, at := e.feed.position()
	if err := j.rescale(ctx); err != nil {
		return err
	}
	if e.output.lastClosed() >= at-at%1000 {
		return missed("the window has closed")
	}
	return nil
}

func (j *job) deleteState(ctx context.Context) error {
	w, how := j.victim(ctx), syscall.SIGTERM
	if j.random.IntN(3) == 0 {
		how = syscall.SIGKILL
	}
	if err := j.end(ctx, w, how); err != nil {
		return err
	}
	return j.startWithoutState(ctx, w.name)
}

// startWithoutState deletes the named workers' state directories, and sees their successors read the changelog from its start.
func (j *job) startWithoutState(ctx context.Context, names ...string) error {
	var started []*worker
	for _, name := range names {
		if err := os.RemoveAll(j.stateDir(name)); err != nil {
			return err
		}
		w, err := j.startAs(name)
		if err != nil {
			return err
		}
		started = append(started, w)
	}
	err := j.scale(ctx, len(j.workers))
	for _, w := range started {
		if err == nil && !w.ReadFromStart(j.topic("state")) {
			return missed("worker %s did not read the changelog from its start", w.name)
		}
	}
	return err
}

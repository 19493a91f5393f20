package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weirstream/weir/test/faults/proxy"
)

// withStandbys is for a fault that needs so many. The faults after it run with the same number, until another needs a change.
func withStandbys(n int, inject func(*job, context.Context) error) func(*job, context.Context) error {
	return func(j *job, ctx context.Context) error {
		j.program.standbys = n
		// The highest number among the workers counts.
		for {
			highest := slices.MaxFunc(j.workers, func(a, b *worker) int { return a.standbys - b.standbys })
			if highest.standbys == n {
				return inject(j, ctx)
			}
			if err := j.end(ctx, highest, syscall.SIGTERM); err != nil {
				return err
			}
			if err := j.scale(ctx, usualWorkers); err != nil {
				return err
			}
		}
	}
}

// followLog returns a function that gives what the worker has logged since this call.
func (j *job) followLog(w *worker) func() string {
	read := func() []byte {
		text, _ := os.ReadFile(j.logOf(w.name)) // A log that cannot be read is no evidence.
		return text
	}
	start := len(read())
	return func() string {
		text := read()
		return string(text[min(start, len(text)):])
	}
}

// killWithStandby kills a worker in a transaction. Its standby must end that, and go on from what it has followed.
func (j *job) killWithStandby(ctx context.Context) error {
	w := j.victim(ctx)
	standby, had := j.others(w)[0], len(j.owners(ctx)[w.Member()])
	logged := j.followLog(standby)
	standby.ForgetFetches()
	if err := holdAt(ctx, w, j.fenceOrCommit()); err != nil {
		return err
	}
	if err := j.end(ctx, w, syscall.SIGKILL); err != nil {
		return err
	}
	if err := j.scale(ctx, usualWorkers-1); err != nil {
		return err
	}
	switch log := logged(); {
	case had == 0 || strings.Count(log, "standby=true caught_up=true") < had:
		return missed("worker %s was not a warm standby of all %d slots", standby.name, had)
	case standby.ReadFromStart(j.topic("state")):
		return missed("worker %s read a changelog from its start", standby.name)
	case !strings.Contains(log, "aborted the open transaction"):
		return missed("worker %s found no transaction to end", standby.name)
	}
	return nil
}

// killWhileWarming holds the fetches of a worker that has no state, and sees the others keep all slots and go on.
// It kills the worker soon after letting it fetch. The recovery starts it again on whatever it has stored.
func (j *job) killWhileWarming(ctx context.Context) error {
	last := j.victim(ctx)
	if err := errors.Join(j.end(ctx, last, syscall.SIGTERM), os.RemoveAll(j.stateDir(last.name))); err != nil {
		return err
	}
	if err := j.awaitOwners(ctx, j.workers...); err != nil {
		return err
	}
	w, err := j.startAs(last.name)
	if err != nil {
		return err
	}
	logged := j.followLog(w)
	// A worker also fetches before it joins, to learn the number of slots.
	if err := holdAt(ctx, w, proxy.Join); err != nil {
		return err
	}
	w.Hold(proxy.Fetch)
	if err := awaitEvidence(ctx, "the worker to warm up", func() bool { return strings.Contains(logged(), "to take it over") && w.Holding() }); err != nil {
		return err
	}
	if err := j.awaitOutput(ctx); err != nil {
		return err
	}
	w.Hold(0)
	if err := errors.Join(j.sleepUpTo(ctx, 100*time.Millisecond/time.Duration(j.attempt)), j.end(ctx, w, syscall.SIGKILL)); err != nil {
		return err
	}
	if strings.Contains(logged(), "taking over") {
		return missed("worker %s was not warming when it was killed", w.name)
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/weirstream/weir/test/faults/proxy"
)

// deploy stops all workers and starts those of another version.
type deploy struct {
	change change
	// losesReply cuts the connection on which a broker says that the migration is committed.
	losesReply bool
}

func (d deploy) inject(j *job, ctx context.Context) error {
	r, err := j.newRollout(ctx, d.change)
	if err == nil {
		err = r.stopOld(ctx)
	}
	if err == nil {
		err = r.launchTogether()
	}
	if err != nil {
		return err
	}
	if !d.losesReply {
		return r.complete(ctx)
	}
	for _, w := range j.workers {
		w.LoseCommitReply(proxy.Cut)
	}
	if err = r.complete(ctx); err == nil && !r.migrations()[0].ReplyLost {
		return missed("another commit's reply was lost")
	}
	return err
}

func (j *job) deployAndRollBack(ctx context.Context) error {
	if err := (deploy{change: otherBuild}).inject(j, ctx); err != nil {
		return err
	}
	return deploy{change: otherBuild}.inject(j, ctx)
}

// rescaleWithBacklog keeps a worker from fetching while the other goes on sending to its slots.
func (j *job) rescaleWithBacklog(ctx context.Context) error {
	w := j.victim(ctx)
	if err := holdAt(ctx, w, proxy.Fetch); err != nil {
		return err
	}
	sent := j.others(w)[0].Follow()
	err := awaitEvidence(ctx, "commits to the inboxes", func() bool {
		return len(slices.DeleteFunc(sent(), func(t proxy.Transaction) bool { return !t.Committed || !j.writes(t, "shuffle") })) >= 2*j.attempt
	})
	if err != nil {
		return err
	}
	r, err := j.newRollout(ctx, otherSlots)
	if err == nil {
		w.signalledToEnd.Store(true)
		w.signal(syscall.SIGTERM) // before its fetches are let through
		err = j.reapWithOthers(ctx, w)
	}
	if err == nil {
		err = r.launchTogether()
	}
	if err == nil {
		err = r.complete(ctx)
	}
	if err == nil && !slices.ContainsFunc(r.logs, func(logged func() string) bool { return movedElements.MatchString(logged()) }) {
		return missed("the inboxes had no unread element")
	}
	return err
}

var movedElements = regexp.MustCompile(`migrated the state.* unread_elements=[1-9]`)

// reapWithOthers stops the other workers beside one that has had SIGTERM.
func (j *job) reapWithOthers(ctx context.Context, w *worker) error {
	j.workers = j.others(w)
	return errors.Join(j.endAll(ctx, syscall.SIGTERM), j.reap(ctx, w, syscall.SIGTERM))
}

// oldCopy is a worker that is frozen before a deploy, and woken after its migration or during it. It must end by itself.
type oldCopy struct{ during bool }

func (o oldCopy) inject(j *job, ctx context.Context) error {
	old := j.victim(ctx)
	old.signal(syscall.SIGSTOP)
	if err := j.end(ctx, j.others(old)[0], syscall.SIGTERM); err != nil {
		return err
	}
	r, err := j.newRollout(ctx, anyChange)
	if err != nil {
		return err
	}
	r.started = append(r.started, old.Follow())
	old.signalledToEnd.Store(true)
	if o.during {
		err = r.wakeDuring(ctx, old)
	} else {
		err = r.wakeAfter(ctx, old)
	}
	if err != nil {
		return err
	}
	return r.complete(ctx)
}

func (r *rollout) wakeDuring(ctx context.Context, old *worker) error {
	w, err := r.launchUntil(ctx, r.fenceOrCommit())
	if err != nil {
		return err
	}
	// The migration goes on at a random moment, so that the old copy may also find the group empty, or join it first.
	return r.wake(ctx, old, func() error {
		defer w.Hold(0)
		return r.sleepUpTo(ctx, 500*time.Millisecond)
	})
}

// wakeAfter at times does so with no other worker up. The old copy then has the group to itself, and only the state can stop it.
func (r *rollout) wakeAfter(ctx context.Context, old *worker) error {
	if err := r.launchTogether(); err != nil {
		return err
	}
	r.workers = r.others(old)
	err := r.complete(ctx)
	alone := r.random.IntN(2) == 0
	if err == nil && alone {
		err = r.endAll(ctx, syscall.SIGTERM)
	}
	r.workers = append(r.workers, old)
	if err == nil {
		err = r.wake(ctx, old, func() error { return nil })
	}
	if err == nil && alone {
		_, err = r.launch(0)
	}
	return err
}

var sawDeploy = regexp.MustCompile(`another program has changed|has members whose stateful steps differ`)

// wake holds the old copy's heartbeats at first, so that it works on in the belief that it has its slots.
func (r *rollout) wake(ctx context.Context, old *worker, meanwhile func() error) error {
	transactions, logged := old.Follow(), r.followLog(old)
	excused := len(transactions()) // One that is open now may have been committed just before the freeze.
	old.Hold(proxy.Heartbeat)
	old.signal(syscall.SIGCONT)
	if err := meanwhile(); err != nil {
		return err
	}
	held := time.Duration(r.random.Int64N(int64(sessionTimeout)))
	if err := await(ctx, "the old copy to end with no heartbeat", held, old.ended); err != nil && !errors.Is(err, errTimedOut) {
		return err
	}
	old.Hold(0)
	if err := await(ctx, "the old copy to end", stallLimit, old.ended); err != nil {
		return err
	}
	r.workers = r.others(old)
	if old.cmd.ProcessState.ExitCode() != 1 || !sawDeploy.MatchString(logged()) {
		return fmt.Errorf("the old copy has ended with %v; see %s", old.cmd.ProcessState, r.logOf(old.name))
	}
	for _, t := range transactions()[excused:] {
		if t.Committed {
			return fmt.Errorf("the old copy has committed to %v after the deploy", t.Writes)
		}
	}
	return nil
}

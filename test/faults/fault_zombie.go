package main

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/weirstream/weir/test/faults/proxy"
)

func (j *job) writes(t proxy.Transaction, topic string) bool {
	return len(t.Writes[j.topic(topic)]) > 0
}

func refused(t proxy.Transaction) bool { return t.Refusal != nil }

func (j *job) pauseAtRandom(ctx context.Context) error {
	w := j.victim(ctx)
	w.signal(syscall.SIGSTOP)
	_, err := j.wakeAsZombie(ctx, w, func() error {
		if w.InTransaction() { // The successor waits for its outcome, so the zombie wakes in the middle of the takeover.
			return j.sleepUpTo(ctx, 300*time.Millisecond)
		}
		return j.awaitOutput(ctx)
	}, refused)
	return err
}

// pauseWithOnlyTimers stops a worker that has read all its input and has alarms
// set. Its successor fires them, and so does the zombie, with no position moved.
func (e *events) pauseWithOnlyTimers(j *job, ctx context.Context) error {
	w, due := j.victim(ctx), time.Now().Add(time.Duration(j.attempt)*2*sessionTimeout)
	last := e.feed.setAlarmsAndPause(due, j.version.slots)
	// Nothing is on its way once the last lines are out and no worker has begun a transaction for a while.
	activity, quietSince, quiet := j.followAll(), time.Now(), 250*time.Millisecond
	if j.version.relays() {
		quiet *= 2 // A slot that has only heard watermarks commits them after five relay intervals.
	}
	err := await(ctx, "the pipeline to come to rest", stallLimit, func() bool {
		if len(activity()) > 0 || !e.output.reached(last) {
			activity, quietSince = j.followAll(), time.Now()
		}
		return time.Since(quietSince) > quiet || time.Now().After(due)
	})
	if err != nil {
		return err
	}
	w.signal(syscall.SIGSTOP)
	if time.Now().After(due) || w.InTransaction() {
		return missed("the pipeline came to rest too late")
	}

	successors := j.followAll()
	t, err := j.wakeAsZombie(ctx, w, func() error {
		return awaitEvidence(ctx, "the successor to commit alarms in every slot", func() bool {
			rang := make([]bool, j.version.slots)
			for _, t := range successors() {
				for _, slot := range t.Writes[j.topic("state")] {
					rang[slot] = rang[slot] || t.Committed && j.writes(t, "alarms")
				}
			}
			return !slices.Contains(rang, false)
		})
	}, refused)
	if err == nil && (!j.writes(t, "alarms") || j.writes(t, "lines")) {
		return missed("the zombie tried to write %v, not only alarms", t.Writes)
	}
	return err
}

// followAll is Follow for the workers that run now.
func (j *job) followAll() func() []proxy.Transaction {
	var each []func() []proxy.Transaction
	for _, w := range j.workers {
		each = append(each, w.Follow())
	}
	return func() (all []proxy.Transaction) {
		for _, transactions := range each {
			all = append(all, transactions()...)
		}
		return all
	}
}

// holdAt returns once a transaction of the worker waits at the gate.
func holdAt(ctx context.Context, w *worker, gate proxy.Gate) error {
	w.Hold(gate)
	return awaitEvidence(ctx, "a transaction to hold", w.Holding)
}

func stopBetweenTransactions(ctx context.Context, w *worker) error {
	err := holdAt(ctx, w, proxy.Begin)
	w.signal(syscall.SIGSTOP)
	return err
}

// wakeAsZombie continues a stopped worker after the group has given its slots
// away and meanwhile has returned. It returns the first transaction that ends as
// wanted. Until then the zombie's heartbeats are held, or one could tell it of its eviction before it tries to commit.
func (j *job) wakeAsZombie(ctx context.Context, w *worker, meanwhile func() error, wanted func(proxy.Transaction) bool) (t proxy.Transaction, err error) {
	if err = j.awaitOwners(ctx, j.others(w)...); err == nil {
		err = meanwhile()
	}
	if err != nil {
		return t, err
	}
	member, transactions := w.Member(), w.Follow()
	w.Hold(proxy.Heartbeat)
	w.signal(syscall.SIGCONT)
	found := false
	err = awaitEvidence(ctx, "the zombie to try to commit", func() bool {
		all := transactions()
		if i := slices.IndexFunc(all, wanted); i >= 0 {
			t, found = all[i], true
		}
		return found || w.Member() != member
	})
	if !found && (err == nil || errors.Is(err, errMissed)) {
		err = missed("the zombie did not try to commit")
	}
	return t, err
}

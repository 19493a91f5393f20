package main

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/weirstream/weir/test/faults/proxy"
)

// withholdReply returns once a broker has said that it has committed, and the worker has not heard it.
func withholdReply(ctx context.Context, w *worker, how proxy.Loss) error {
	transactions := w.Follow()
	w.LoseCommitReply(how)
	return awaitEvidence(ctx, "a commit", func() bool {
		return slices.ContainsFunc(transactions(), func(t proxy.Transaction) bool { return t.Committed && t.ReplyLost })
	})
}

func (j *job) loseReply(ctx context.Context) error {
	return withholdReply(ctx, j.victim(ctx), proxy.Cut)
}

func (j *job) loseReplyInSilence(ctx context.Context) error {
	return withholdReply(ctx, j.victim(ctx), proxy.Silence)
}

func (j *job) loseReplyAndDie(ctx context.Context) error {
	w := j.victim(ctx)
	if err := withholdReply(ctx, w, proxy.Silence); err != nil {
		return err
	}
	return j.end(ctx, w, syscall.SIGKILL)
}

// takeOverThenRestart has the transaction aborted by the dead worker's restart, which the recovery from every fault brings.
func (j *job) takeOverThenRestart(ctx context.Context) error {
	_, err := j.takeOver(ctx, j.victim(ctx), j.fenceOrCommit())
	return err
}

func (j *job) takeOverThenTimeOut(ctx context.Context) error {
	if _, err := j.takeOver(ctx, j.victim(ctx), j.fenceOrCommit()); err != nil {
		return err
	}
	return j.awaitOutput(ctx)
}

// takeOverThenCommit lets the dead worker's commit arrive late, so the successor must include it in what it restores.
func (j *job) takeOverThenCommit(ctx context.Context) error {
	w := j.victim(ctx)
	held, err := j.takeOver(ctx, w, proxy.Commit)
	if err != nil {
		return err
	}
	w.Hold(0)
	return awaitEvidence(ctx, "the late commit", func() bool { return held().Committed })
}

func (j *job) fenceOrCommit() proxy.Gate {
	return []proxy.Gate{proxy.Fence, proxy.Commit}[j.random.IntN(2)]
}

// takeOver kills a worker whose transaction waits at the gate. It returns when a
// slot has moved, and the changelog's last stable offset is still held below its high watermark by that transaction.
func (j *job) takeOver(ctx context.Context, w *worker, gate proxy.Gate) (held func() proxy.Transaction, err error) {
	if err := holdAt(ctx, w, gate); err != nil {
		return nil, err
	}
	transactions := w.Follow()
	if err := j.end(ctx, w, syscall.SIGKILL); err != nil {
		return nil, err
	}
	if len(transactions()) != 1 || !j.writes(transactions()[0], "state") {
		return nil, missed("the worker was not in one transaction")
	}
	held = func() proxy.Transaction { return transactions()[0] }
	changelog := j.topic("state")
	slot := held().Writes[changelog][0]
	end, err := offset(ctx, j.kafka.admin.ListEndOffsets, changelog, slot)
	if err == nil {
		err = j.awaitOwners(ctx, j.workers...)
	}
	if err == nil {
		err = sleep(ctx, 300*time.Millisecond) // A successor that did not wait would now be at work.
	}
	if err != nil {
		return nil, err
	}
	stable, err := offset(ctx, j.kafka.admin.ListCommittedOffsets, changelog, slot)
	if err == nil && stable >= end {
		err = missed("the transaction ended before the takeover")
	}
	return held, err
}

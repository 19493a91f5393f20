package main

import (
	"context"
	"errors"
	"log"
	"slices"
	"syscall"
	"time"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/test/faults/proxy"
)

// interruption is a deploy whose first worker is killed while it migrates. Either version then goes on.
type interruption struct {
	change change
	// kill starts that worker, and kills it.
	kill func(*rollout, context.Context) error
}

func (i interruption) inject(j *job, ctx context.Context) error {
	r, err := j.newRollout(ctx, i.change)
	if err == nil {
		err = r.stopOld(ctx)
	}
	if err != nil {
		return err
	}
	outcome := i.kill(r, ctx)
	if outcome != nil && !errors.Is(outcome, errMissed) {
		return outcome
	}
	if j.random.IntN(2) == 0 {
		log.Printf("going back to %+v", r.from)
		j.version = r.from
	}
	if err = r.launchTogether(); err == nil {
		err = r.complete(ctx)
	}
	if err != nil {
		return err
	}
	return outcome
}

// locked reports whether the group's member is one that admits no other. A dead one stays until its session's time-out.
func (j *job) locked(ctx context.Context) bool {
	groups, _ := j.kafka.admin.DescribeGroups(ctx, j.app) // It is not locked if Kafka does not answer.
	return len(groups[j.app].Members) > 0 && admin.IsExclusive(groups[j.app].Protocol)
}

// killMigration kills at a random moment.
func killMigration(r *rollout, ctx context.Context) error {
	w, err := r.launch(0)
	if err == nil {
		err = await(ctx, "the migration", stallLimit, func() bool { return r.locked(ctx) || len(r.migrations()) > 0 })
	}
	if err == nil {
		err = errors.Join(r.sleepUpTo(ctx, 600*time.Millisecond/time.Duration(r.attempt)), r.end(ctx, w, syscall.SIGKILL))
	}
	if err == nil && !r.locked(ctx) {
		return missed("the migration was over")
	}
	return err
}

// launchUntil returns once the new worker's first transaction waits at the gate.
func (r *rollout) launchUntil(ctx context.Context, gate proxy.Gate) (*worker, error) {
	w, err := r.launch(gate)
	if err == nil {
		err = await(ctx, "the migration's transaction", stallLimit, w.Holding)
	}
	return w, err
}

// killInTransaction leaves one open whose time-out is far beyond the suite's patience.
func killInTransaction(r *rollout, ctx context.Context) error {
	w, err := r.launchUntil(ctx, r.fenceOrCommit())
	if err != nil {
		return err
	}
	open := w.Follow()
	if err := r.end(ctx, w, syscall.SIGKILL); err != nil {
		return err
	}
	if all := open(); len(all) != 1 || all[0].ID != r.topic("migration") || !slices.Contains(all[0].Writes[r.topic("state")], 0) {
		return missed("the worker was not in the migration's transaction")
	}
	return nil
}

// killUnanswered kills the worker when a broker has committed its first transaction, and it has not heard so.
func (r *rollout) killUnanswered(ctx context.Context) error {
	w, err := r.launchUntil(ctx, proxy.Commit)
	if err != nil {
		return err
	}
	transactions := w.Follow()
	w.LoseCommitReply(proxy.Silence)
	w.Hold(0)
	err = await(ctx, "the commit", stallLimit, func() bool {
		return slices.ContainsFunc(transactions(), func(t proxy.Transaction) bool { return t.ReplyLost })
	})
	return errors.Join(err, r.end(ctx, w, syscall.SIGKILL))
}

func killAfterCommit(r *rollout, ctx context.Context) error {
	err := r.killUnanswered(ctx)
	if err == nil && len(r.migrations()) == 0 {
		return missed("the transaction was not the migration's")
	}
	return err
}

// killWhileGrowing kills before, in or after the transaction that comes between the growth of the two topics.
func killWhileGrowing(r *rollout, ctx context.Context) (err error) {
	if gate := []proxy.Gate{proxy.Begin, proxy.Commit, 0}[r.random.IntN(3)]; gate == 0 {
		err = r.killUnanswered(ctx)
	} else {
		var w *worker
		if w, err = r.launchUntil(ctx, gate); err == nil {
			err = r.end(ctx, w, syscall.SIGKILL)
		}
	}
	if err != nil {
		return err
	}
	return awaitEvidence(ctx, "only the state topic to have grown", func() bool {
		shuffle := r.partitionsOf(ctx, "shuffle")
		return r.partitionsOf(ctx, "state") == r.to.slots && shuffle > 0 && shuffle < r.to.slots
	})
}

// freezeMigration stops a worker at one of its transaction's gates, and wakes it when another has migrated and is at work.
// Its held request then arrives. It must commit nothing of its own migration, and join the other.
func (j *job) freezeMigration(ctx context.Context) error {
	r, err := j.newRollout(ctx, anyChange)
	if err == nil {
		err = r.stopOld(ctx)
	}
	if err != nil {
		return err
	}
	frozen, err := r.launchUntil(ctx, []proxy.Gate{proxy.Begin, proxy.Fence, proxy.Commit}[j.random.IntN(3)])
	if err != nil {
		return err
	}
	frozen.signal(syscall.SIGSTOP)
	locked := j.locked(ctx)
	if _, err := r.launch(0); err != nil {
		return err
	}
	j.workers = j.others(frozen)
	err = r.complete(ctx)
	j.workers = append(j.workers, frozen)
	if err != nil {
		return err
	}
	frozen.Hold(0)
	frozen.signal(syscall.SIGCONT)
	if err = r.complete(ctx); err == nil && !locked {
		return missed("the frozen worker did not have the group")
	}
	return err
}

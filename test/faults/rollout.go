package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"syscall"

	"github.com/weirstream/weir/test/faults/proxy"
)

// rollout is one deploy. It counts the migrations that the workers it has started commit, as their proxies see them.
type rollout struct {
	*job
	from, to version
	started  []func() []proxy.Transaction
	logs     []func() string
}

// newRollout makes the workers that start from now on those of a changed version.
func (j *job) newRollout(ctx context.Context, to change) (*rollout, error) {
	r := &rollout{job: j, from: j.version, to: to(j, ctx)}
	log.Printf("deploying %+v over %+v", r.to, r.from)
	j.version = r.to
	_, err := r.to.command(j.program) // This may wait for a build.
	return r, err
}

// stopOld ends all workers, as a deploy or as a power cut would. The next ones start at once.
func (r *rollout) stopOld(ctx context.Context) error {
	if r.random.IntN(4) == 0 {
		return r.endAll(ctx, syscall.SIGKILL)
	}
	return r.endAll(ctx, syscall.SIGTERM)
}

// launch starts a worker whose requests wait at the gates.
func (r *rollout) launch(gates proxy.Gate) (*worker, error) {
	w, err := r.start()
	if err == nil {
		w.Hold(gates)
		r.started, r.logs = append(r.started, w.Follow()), append(r.logs, r.followLog(w))
	}
	return w, err
}

// launchTogether starts one to three workers.
func (r *rollout) launchTogether() (err error) {
	for n := 1 + r.random.IntN(3); n > 0 && err == nil; n-- {
		_, err = r.launch(0)
	}
	return err
}

// migrations leaves out the transaction that only marks new partitions.
func (r *rollout) migrations() (committed []proxy.Transaction) {
	for _, transactions := range r.started {
		for _, t := range transactions() {
			if t.Committed && t.ID == r.topic("migration") && slices.Contains(t.Writes[r.topic("state")], 0) {
				committed = append(committed, t)
			}
		}
	}
	return committed
}

// complete waits until the workers share the version's slots and all give output. It fails
// unless the state was migrated once, or after a return to the old version twice or not at all.
func (r *rollout) complete(ctx context.Context) error {
	if err := r.scale(ctx, len(r.workers)); err != nil {
		return err
	}
	allowed := []int{1}
	if r.version == r.from {
		allowed = []int{0, 2}
	}
	if n := len(r.migrations()); !slices.Contains(allowed, n) {
		return fmt.Errorf("%d migrations were committed on the way from %+v by %+v to %+v", n, r.from, r.to, r.version)
	}
	return nil
}

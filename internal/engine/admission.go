package engine

import (
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
)

// admission times a watcher's wait before the first call of one bundle, which is for a note to reach Kafka.
//
// That wait uses up the stage's share of the round, but says nothing of what elements cost. If it counted as theirs, a
// slow broker would end every bundle after one element, and each further element would wait for a note of its own.
type admission struct {
	bundle.Watcher
	pace    *pace
	entered bool
	took    time.Duration
}

// admit returns nil if the bundle has no watcher.
func (op *stage) admit(b *bundle.Bundle) *admission {
	if b.Watcher == nil {
		return nil
	}
	a := &admission{Watcher: b.Watcher, pace: &op.slot.pace}
	b.Watcher = a
	return a
}

// Enter implements bundle.Watcher.
func (a *admission) Enter(c *bundle.Call) (bundle.Verdict, error) {
	if a.entered {
		return a.Watcher.Enter(c)
	}
	start := a.pace.Elapsed()
	verdict, err := a.Watcher.Enter(c)
	a.entered, a.took = true, a.pace.Elapsed()-start
	a.pace.admitting += a.took
	return verdict, err
}

func (a *admission) waited() time.Duration {
	if a == nil {
		return 0
	}
	return a.took
}

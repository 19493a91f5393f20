package engine

import (
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/wire"
)

// Care is what a slot does so that its caller can find an element that kills the process.
type Care struct {
	// Trail and Watcher, if not nil, go to every bundle of a stage.
	Trail   *wire.Trail
	Watcher bundle.Watcher
	// OnlyCommitted makes each stage see the same input after a restart, even if the steps before it are not deterministic.
	// Input that was made in this slot then goes through the stage's backlog, and no bundle runs inside another.
	// The caller must commit an epoch that it has cut before the next round.
	OnlyCommitted bool
	// Holding says that the caller puts off the next cut to see more calls. A stage that waits for that commit then does not stop those before it.
	Holding bool
}

// TakeCare applies to all later rounds.
func (s *Slot) TakeCare(c Care) { s.care = c }

// remade reports whether the stage's input is made in this slot, and not read from Kafka.
func (op *stage) remade() bool {
	switch op.feeders[0].node.operator.(type) {
	case *Source, *shuffle, *impulse:
		return false
	}
	return true
}

// needsCommit reports whether the stage may run only input that an earlier epoch has shelved.
func (op *stage) needsCommit() bool { return op.slot.care.OnlyCommitted && op.remade() }

// stopsFeeders reports whether the stages before this one must wait for it.
func (op *stage) stopsFeeders() bool {
	awaitsCommit := op.needsCommit() && (op.shelved || op.backlog.Empty())
	return op.behind() && (!op.slot.care.Holding || !awaitsCommit)
}

// watch prepares a bundle. That may be inside a call of an earlier stage, whose trail it returns.
func (op *stage) watch(b *bundle.Bundle) (outer wire.Trail) {
	care := op.slot.care
	b.Watcher, b.Trail, b.Remade = care.Watcher, care.Trail, op.remade()
	if care.Trail != nil {
		outer = *care.Trail
		care.Trail.SetStep(0)
		care.Trail.SetStage(op.ID)
	}
	return outer
}

// resume follows the bundle.
func (c Care) resume(outer wire.Trail) {
	if c.Trail != nil {
		*c.Trail = outer
	}
}

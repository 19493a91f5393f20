package engine

import (
	"slices"

	"github.com/weirstream/weir/internal/model/window"
)

// stall keeps a slot from spinning in an outage. The paused stage's backlog stops whatever feeds it,
// so records, windows and timers stay due, and each would ask for another round at once.
type stall struct {
	stages  []*pausing
	stalled bool
	// position and spent are the slot's at the end of the last round.
	position int64
	spent    int
}

// stallWait is how long a stalled slot waits for its next round. It delays the slot's other work by as much.
const stallWait window.Time = 25

// noteStall must come at the end of a round, before the pace forgets whether a bundle has run.
func (s *Slot) noteStall() {
	st := &s.stall
	if len(st.stages) == 0 {
		return
	}
	worked := s.pace.timing || s.position != st.position || s.spent() != st.spent
	st.position, st.spent = s.position, s.spent()
	st.stalled = !worked && slices.ContainsFunc(s.stages, (*stage).heldByOutage)
}

// heldByOutage reports whether the stage has input that it may not run for long.
func (op *stage) heldByOutage() bool {
	return op.pausing != nil && op.pausing.outage.blocks() && op.behind()
}

// blocked reports whether some step of the slot may keep its input waiting for long.
func (st *stall) blocked() bool {
	return slices.ContainsFunc(st.stages, func(op *pausing) bool { return op.outage.blocks() })
}

// Stalled reports whether a step is paused for an outage and the last round
// did nothing. Records that wait are then no reason for a round before WakeAt.
func (s *Slot) Stalled() bool { return s.stall.stalled }

// retryAt is when, by the wall clock, a stage next tries an element that it has set aside.
func (st *stall) retryAt() window.Time {
	at := window.MaxTime
	for _, op := range st.stages {
		at = min(at, op.outage.wakeAt())
	}
	return at
}

package engine

import "github.com/weirstream/weir/internal/model/window"

// setClock takes the wall clock's time, which for a slot never goes back.
func (s *Slot) setClock(wall window.Time) {
	s.wall = max(s.wall, wall)
	s.now = s.wall
	if s.script != nil {
		s.now = s.script.now(s.wall)
	}
}

// WakeAt returns when, by the wall clock, Advance next has work to do if nothing
// is delivered: window.MinTime for at once, and window.MaxTime for never.
func (s *Slot) WakeAt() window.Time {
	at := min(s.wakeAt(), s.stall.retryAt())
	if s.Stalled() {
		at = s.wall + stallWait
	}
	for _, source := range s.sources {
		at = min(at, source.probeAt())
	}
	return at
}

func (s *Slot) wakeAt() window.Time {
	if s.again {
		return window.MinTime
	}
	at := window.MaxTime
	for _, n := range s.nodes {
		if w, ok := n.operator.(waker); ok {
			at = min(at, w.wakeAt())
		}
	}
	if s.script != nil {
		return s.script.wallTime(at)
	}
	return at
}

package policy

import (
	"time"

	"github.com/weirstream/weir/internal/model/window"
)

// Careful returns the slot as it should decide while it looks for an element that kills the process.
// In lockstep it commits each round before the next. Until heldUntil it cuts only if it must.
func (s Slot) Careful(lockstep bool, heldUntil, now time.Time) Slot {
	if now.Before(heldUntil) && !s.Full && !s.Stopping {
		s.Dirty, s.WakeAt = false, min(s.WakeAt, window.At(heldUntil)+1)
	}
	s.Full = s.Full || lockstep && (s.Dirty || s.Committing)
	return s
}

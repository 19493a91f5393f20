package engine

import (
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
)

// expiredEnd is the greatest end of a window that has expired at the given watermark.
func expiredEnd(s window.Strategy, mark window.Time) window.Time {
	if mark == window.MaxTime {
		return mark
	}
	return mark.Add(-s.Lateness)
}

// expireBags deletes the keyed bags whose windows end by the given time, as far as the budget allows.
func (s *Slot) expireBags(w *stored.Sweep, end window.Time) error {
	return s.sweep(w, end, func(e state.Entry) (bool, error) { return true, s.bags.Delete(e) })
}

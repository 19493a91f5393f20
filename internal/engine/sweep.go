package engine

import (
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// never is the time of the first entry when there is none. The time before it is watermark.NoHold.
const never = watermark.NoHold + 1

// sweep walks through entries whose keys start with a time, as that time comes.
// It remembers how far it is, and so never searches what it has deleted or passed.
type sweep struct {
	slot   *Slot
	prefix []byte
	// next is never after the time of the first entry that is still to be visited.
	next window.Time
	// resume is where an interrupted run goes on.
	resume []byte
}

func newSweep(s *Slot, prefix []byte) sweep {
	return sweep{slot: s, prefix: prefix[:len(prefix):len(prefix)], next: window.MinTime}
}

// note tells the sweep of an entry that it must visit.
func (w *sweep) note(t window.Time) {
	if t <= w.next {
		w.next, w.resume = t, nil
	}
}

// run visits the entries up to and including a time, until the budget is spent
// or visit returns false, which leaves that entry for the next run. The key is
// given after its prefix.
func (w *sweep) run(through window.Time, visit func(key wire.Reader, e state.Entry) (bool, error)) (err error) {
	if w.next > through {
		return nil
	}
	from := w.resume
	if from == nil {
		from = wire.AppendTime(w.prefix, w.next)
	}
	w.next, w.resume = never, nil
	enough := w.slot.allowance()
	w.slot.State.Each(from, wire.After(w.prefix), func(e state.Entry) bool {
		key := wire.NewReader(e.Key[len(w.prefix):])
		first := key
		at, more := first.Time(), false
		if first.Err() != nil {
			err = damaged("key", first.Err())
		} else if at <= through && !enough() {
			more, err = visit(key, e)
		}
		if !more && at < w.next {
			w.next, w.resume = at, e.Key
		}
		w.slot.again = w.slot.again || !more && at <= through
		return more && err == nil
	})
	return err
}

// expiredEnd is the greatest end of a window that has expired at the given watermark.
func expiredEnd(s window.Strategy, mark window.Time) window.Time {
	if mark == window.MaxTime {
		return mark
	}
	return mark.Add(-s.Lateness)
}

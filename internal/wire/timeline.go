package wire

import "github.com/weirstream/weir/internal/model/window"

// Timeline is a range of keys that sort by a time: when they are due, or the end of their window.
type Timeline struct{ prefix []byte }

// Timeline returns an operator's keys in a space whose keys go on with a time or a window.
func (s Space) Timeline(operator uint32) Timeline { return Timeline{s.appendPrefix(nil, operator, 0)} }

func (l Timeline) start(rest int) []byte {
	return append(make([]byte, 0, len(l.prefix)+rest), l.prefix...)
}

// From returns the bounds of the keys whose time is t or later.
func (l Timeline) From(t window.Time) (lo, hi []byte) {
	return appendTime(l.start(timeSize), t), l.End()
}

// Start returns a key that is before all of the timeline's.
func (l Timeline) Start() []byte { return l.start(0) }

// End returns the first key after the timeline.
func (l Timeline) End() []byte { return After(l.prefix) }

// Window returns the bounds of the keys of one window, which all start with lo.
func (l Timeline) Window(w window.Window) (lo, hi []byte) {
	lo = appendWindow(l.start(windowSize), w)
	return lo, After(lo)
}

// TimeOf reads the time of one of the timeline's keys.
func (l Timeline) TimeOf(key []byte) (window.Time, error) {
	r := NewReader(key)
	r.Fixed(uint64(len(l.prefix)))
	t := r.time()
	return t, r.damage("key")
}

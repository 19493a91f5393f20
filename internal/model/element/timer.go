package element

import (
	"slices"

	"github.com/weirstream/weir/internal/model/window"
)

// Timer is a change to a user's timer, taken apart. Its slices alias the parsed bytes.
type Timer struct {
	Key, Tag []byte
	Window   window.Window
	// Clear is set if the timer is cancelled. It then has no times.
	Clear      bool
	Fire, Hold window.Time

	// fireAt is where Fire is in the parsed bytes.
	fireAt int
}

// WithFire returns a copy of the bytes from which a timer that is set was parsed, with the Fire that t has now.
func (t Timer) WithFire(parsed []byte) []byte {
	b := AppendTime(slices.Clone(parsed[:t.fireAt]), t.Fire)
	return append(b, parsed[len(b):]...)
}

// AppendAsElement appends an element whose body is the key of a timer that is set, with its hold, window and pane.
// It is given the bytes from which the timer was parsed.
func (t Timer) AppendAsElement(dst, parsed []byte) []byte {
	windows, pane := parsed[len(t.Key)+len(t.Tag):t.fireAt-1], parsed[t.fireAt+2*TimeSize:]
	return append(append(append(AppendTime(dst, t.Hold), windows...), pane...), t.Key...)
}

// GlobalTimer returns a timer of the global window that has no tag, and holds the watermark where it fires.
func GlobalTimer(key []byte, fire window.Time) []byte {
	const noTagOneWindowAndSet = "\x00\x00\x00\x00\x01\x00"
	b := append(make([]byte, 0, len(key)+len(noTagOneWindowAndSet)+2*TimeSize+1), key...)
	return appendPane(AppendTime(AppendTime(append(b, noTagOneWindowAndSet...), fire), fire), window.NoFiring)
}

// ParseTimer reads a timer of one window.
func (c WindowCoder) ParseTimer(key *Coder, b []byte) (Timer, error) {
	t, rest, err := c.CutTimer(key, b)
	if err == nil && len(rest) > 0 {
		err = ErrMalformed
	}
	return t, err
}

// CutTimer reads the first of several timers.
func (c WindowCoder) CutTimer(key *Coder, b []byte) (t Timer, rest []byte, err error) {
	size := len(b)
	if t.Key, b, err = key.Split(b); err != nil {
		return t, nil, err
	}
	if t.Tag, b, err = (&Coder{Shape: Prefixed}).Split(b); err != nil {
		return t, nil, err
	}
	var one [1]window.Window
	windows, b, ok := c.readWindows(b, one[:0])
	if !ok || len(windows) != 1 || len(b) == 0 {
		return t, nil, ErrMalformed
	}
	t.Window, t.Clear, b = windows[0], b[0] != 0, b[1:]
	if !t.Clear {
		t.fireAt = size - len(b)
		// A read that fails leaves no bytes, so the last one fails too.
		t.Fire, b, _ = ReadTime(b)
		t.Hold, b, _ = ReadTime(b)
		_, b, ok = readPane(b)
	}
	if !ok {
		return t, nil, ErrMalformed
	}
	return t, b, nil
}

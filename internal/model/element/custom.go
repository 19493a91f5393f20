package element

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/internal/model/window"
)

// Window is a window that can be encoded again, whatever its type.
//
// Of a custom window the runner knows only the end. A digest of its bytes takes the
// place of the start, so that operators order, compare and expire it like any other.
type Window struct {
	window.Window
	// Custom is the encoding of a custom window, and nil for any other.
	Custom []byte
}

var customWindow = Coder{Shape: Timed, Parts: []*Coder{{Shape: Prefixed}}}

func readCustom(b []byte) (window.Window, []byte, bool) {
	encoded, rest, err := customWindow.Split(b)
	if err != nil {
		return window.Window{}, nil, false
	}
	last, _, _ := ReadTime(encoded)
	digest := sha256.Sum256(encoded)
	// This start is before window.MinTime, where no interval has its own.
	start := math.MinInt64 + window.Time(binary.BigEndian.Uint64(digest[:])>>2)
	return window.Window{Start: start, End: min(last.Add(1), window.Global.End)}, rest, true
}

// Window returns the element's i-th window. It aliases the parsed bytes.
func (e *Windowed) Window(i int) Window {
	w := Window{Window: e.Windows[i]}
	for rest := e.custom; rest != nil && i >= 0; i-- {
		w.Custom, rest, _ = customWindow.Split(rest) // Parse has checked them.
	}
	return w
}

// AppendAny appends a window of any type alone.
func (c WindowCoder) AppendAny(dst []byte, w Window) []byte {
	if c == CustomWindows {
		return append(dst, w.Custom...)
	}
	return c.AppendWindow(dst, w.Window)
}

// CutAny takes what AppendAny wrote off b.
func (c WindowCoder) CutAny(b []byte) (Window, []byte, error) {
	w, rest, ok := c.readWindow(b)
	switch {
	case !ok:
		return Window{}, nil, ErrMalformed
	case c == CustomWindows:
		return Window{Window: w, Custom: b[:len(b)-len(rest)]}, rest, nil
	}
	return Window{Window: w}, rest, nil
}

// AppendAnyHeader is AppendHeader for a window of any type.
func (c WindowCoder) AppendAnyHeader(dst []byte, t window.Time, w Window, p window.Pane) []byte {
	return appendPane(c.AppendAny(AppendCount(AppendTime(dst, t), 1), w), p)
}

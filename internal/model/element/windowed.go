package element

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/window"
)

// WindowCoder is the encoding of a collection's windows.
type WindowCoder uint8

// The encodings of windows.
const (
	GlobalWindows WindowCoder = iota
	IntervalWindows
	CustomWindows // of an SDK's own type
)

// Windowed is an element taken apart. Body aliases the parsed bytes.
type Windowed struct {
	Time    window.Time
	Windows []window.Window
	Pane    window.Pane
	Body    []byte

	custom []byte // starts with the windows, if they are custom ones
}

// Parse fills e from b, reusing the space of e.Windows.
func (c WindowCoder) Parse(b []byte, e *Windowed) error {
	var ok bool
	if e.Time, b, ok = ReadTime(b); !ok {
		return ErrMalformed
	}
	if c == CustomWindows && len(b) >= CountSize {
		e.custom = b[CountSize:]
	}
	if e.Windows, b, ok = c.readWindows(b, e.Windows[:0]); !ok {
		return ErrMalformed
	}
	if e.Pane, e.Body, ok = readPane(b); !ok {
		return ErrMalformed
	}
	return nil
}

// ParseWhole is Parse that also checks the body against its coder.
func (c WindowCoder) ParseWhole(b []byte, body *Coder, e *Windowed) error {
	if err := c.Parse(b, e); err != nil {
		return err
	}
	return body.Check(e.Body)
}

// Cut takes the first of several elements off b, and parses it into e.
func (c WindowCoder) Cut(b []byte, body *Coder, e *Windowed) (elem, rest []byte, err error) {
	if err := c.Parse(b, e); err != nil {
		return nil, nil, err
	}
	e.Body, rest, err = body.Split(e.Body)
	return b[:len(b)-len(rest)], rest, err
}

// AppendHeader appends what precedes the body of an element in one window, which is not a custom one.
func (c WindowCoder) AppendHeader(dst []byte, t window.Time, w window.Window, p window.Pane) []byte {
	dst = binary.BigEndian.AppendUint32(AppendTime(dst, t), 1)
	return appendPane(c.AppendWindow(dst, w), p)
}

// AppendWindow appends w alone, which is not a custom window.
func (c WindowCoder) AppendWindow(dst []byte, w window.Window) []byte {
	if c == GlobalWindows {
		return dst
	}
	return binary.AppendUvarint(AppendTime(dst, w.End), uint64(w.End-w.Start))
}

// ParseWindow reads a window that stands alone.
func (c WindowCoder) ParseWindow(b []byte) (window.Window, error) {
	if c == GlobalWindows {
		return window.Global, nil
	}
	w, rest, ok := c.readWindow(b)
	if !ok || len(rest) > 0 {
		return w, ErrMalformed
	}
	return w, nil
}

func (c WindowCoder) readWindow(b []byte) (window.Window, []byte, bool) {
	switch c {
	case IntervalWindows:
		return readInterval(b)
	case CustomWindows:
		return readCustom(b)
	}
	return window.Global, b, true
}

func (c WindowCoder) readWindows(b []byte, into []window.Window) ([]window.Window, []byte, bool) {
	if len(b) < 4 {
		return nil, nil, false
	}
	count, b := binary.BigEndian.Uint32(b), b[4:]
	if c == GlobalWindows {
		return append(into, window.Global), b, count == 1
	}
	for range count {
		w, rest, ok := c.readWindow(b)
		if !ok {
			return nil, nil, false
		}
		into, b = append(into, w), rest
	}
	return into, b, true
}

func readInterval(b []byte) (window.Window, []byte, bool) {
	end, b, ok := ReadTime(b)
	if !ok {
		return window.Window{}, nil, false
	}
	length, b, ok := uvarint(b)
	return window.Window{Start: end - window.Time(length), End: end}, b, ok
}

// Timestamps have their sign bit flipped, so that their bytes sort as they do.
const signBit = 1 << 63

// TimeSize is the length of an encoded timestamp.
const TimeSize = 8

// AppendTime appends a timestamp, with which every element starts.
func AppendTime(dst []byte, t window.Time) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(t)^signBit)
}

// ReadTime takes a timestamp off b.
func ReadTime(b []byte) (window.Time, []byte, bool) {
	if len(b) < 8 {
		return 0, nil, false
	}
	return window.Time(binary.BigEndian.Uint64(b) ^ signBit), b[8:], true
}

// The upper half of a pane's first byte is the number of indexes that follow.
const (
	paneFirst = 1 << iota
	paneLast
)

func appendPane(dst []byte, p window.Pane) []byte {
	head := byte(p.Timing) << 2
	if p.First {
		head |= paneFirst
	}
	if p.Last {
		head |= paneLast
	}
	switch {
	case p.Index == 0 && p.NonSpeculativeIndex == 0 || p.Timing == window.Unknown:
		return append(dst, head)
	case p.Index == p.NonSpeculativeIndex || p.Timing == window.Early:
		return binary.AppendUvarint(append(dst, head|1<<4), uint64(p.Index))
	}
	dst = binary.AppendUvarint(append(dst, head|2<<4), uint64(p.Index))
	return binary.AppendUvarint(dst, uint64(p.NonSpeculativeIndex))
}

func readPane(b []byte) (window.Pane, []byte, bool) {
	if len(b) == 0 || b[0]>>4 > 2 {
		return window.Pane{}, nil, false
	}
	head, b := b[0], b[1:]
	p := window.Pane{Timing: window.Timing(head >> 2 & 3), First: head&paneFirst != 0, Last: head&paneLast != 0}
	var indexes [2]uint64
	for i := range head >> 4 {
		var ok bool
		if indexes[i], b, ok = uvarint(b); !ok {
			return p, nil, false
		}
	}
	p.Index, p.NonSpeculativeIndex = int64(indexes[0]), int64(indexes[1])
	switch {
	case p.Timing == window.Early:
		p.NonSpeculativeIndex = -1
	case head>>4 == 1:
		p.NonSpeculativeIndex = p.Index
	}
	return p, b, true
}

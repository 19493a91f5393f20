// Package element reads and writes Beam's standard encodings as far as a runner
// must: it finds an element's timestamp, windows, pane, key and end, and leaves
// the user's bytes alone.
package element

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// MaxSize is the largest encoded element or state value that may leave a fused stage.
// It is 64 MiB with room for a key, the windows and length prefixes.
const MaxSize = 65 << 20

// TooLarge reports that something is over MaxSize.
func TooLarge(what string, size int) error {
	return fmt.Errorf("%s takes %d bytes, and the limit is %d MiB", what, size, MaxSize>>20)
}

// ErrMalformed reports bytes that are not in the encoding their coder promises.
var ErrMalformed = errors.New("the bytes do not match the collection's coder")

// Shape is the way in which a coder delimits its values.
type Shape uint8

// The shapes of Beam's standard coders. Any other coder is given a length prefix.
const (
	Prefixed Shape = iota // a length, then that many bytes
	Varint
	Bool
	Double
	Pair
	Iterable
	Nullable
	IntervalWindow
	Empty // the global window, which takes no bytes
	Timed // a window of an SDK's own type: its last timestamp, then its one part
	Rest  // all the bytes that are left: only an SDK can find the end of such a value
)

// Coder finds the end of an encoded value.
type Coder struct {
	Shape Shape
	Parts []*Coder
}

// Split cuts the first value off b.
func (c *Coder) Split(b []byte) (value, rest []byte, err error) {
	rest, ok := c.skip(b)
	if !ok {
		return nil, nil, ErrMalformed
	}
	return b[:len(b)-len(rest)], rest, nil
}

// Check fails unless b is exactly one value. An SDK believes the lengths and counts
// that it reads, and allocates by them, so stored bytes pass here before it gets them.
func (c *Coder) Check(b []byte) error {
	if rest, ok := c.skip(b); !ok || len(rest) > 0 {
		return ErrMalformed
	}
	return nil
}

func (c *Coder) skip(b []byte) ([]byte, bool) {
	switch c.Shape {
	case Prefixed:
		size, b, ok := uvarint(b)
		if !ok {
			return nil, false
		}
		return drop(b, size)
	case Varint:
		_, b, ok := uvarint(b)
		return b, ok
	case Bool:
		return drop(b, 1)
	case Double:
		return drop(b, 8)
	case Pair:
		b, ok := c.Parts[0].skip(b)
		if !ok {
			return nil, false
		}
		return c.Parts[1].skip(b)
	case Iterable:
		return c.Parts[0].skipIterable(b)
	case Nullable:
		if len(b) == 0 || b[0] == 0 {
			return drop(b, 1)
		}
		return c.Parts[0].skip(b[1:])
	case IntervalWindow:
		_, b, ok := readInterval(b)
		return b, ok
	case Timed:
		b, ok := drop(b, TimeSize)
		if !ok {
			return nil, false
		}
		return c.Parts[0].skip(b)
	case Rest:
		return nil, true
	default:
		return b, true
	}
}

func (c *Coder) skipIterable(b []byte) ([]byte, bool) {
	if len(b) < 4 {
		return nil, false
	}
	if count := int32(binary.BigEndian.Uint32(b)); count >= 0 {
		return c.skipN(b[4:], uint64(count))
	} else if uint32(count) != unknownCount {
		return nil, false
	}
	for b = b[4:]; ; {
		count, rest, ok := uvarint(b)
		switch {
		case !ok || count == 0:
			return rest, ok
		case count == tokenFollows:
			return (&Coder{Shape: Prefixed}).skip(rest)
		}
		if b, ok = c.skipN(rest, count); !ok {
			return nil, false
		}
	}
}

func (c *Coder) skipN(b []byte, count uint64) ([]byte, bool) {
	for range count {
		rest, ok := c.skip(b)
		if !ok || len(rest) == len(b) { // Values of no bytes need no counting.
			return rest, ok
		}
		b = rest
	}
	return b, true
}

// AppendPrefixed appends a value of the shape Prefixed, whose content is body.
func AppendPrefixed(dst, body []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(body))), body...)
}

// CutPrefixed takes a value of the shape Prefixed off b, and returns its content.
func CutPrefixed(b []byte) (body, rest []byte, err error) {
	size, b, ok := uvarint(b)
	if !ok || size > uint64(len(b)) {
		return nil, nil, ErrMalformed
	}
	return b[:size:size], b[size:], nil
}

// CutVarint takes a value of the shape Varint off b.
func CutVarint(b []byte) (n int64, rest []byte, err error) {
	u, rest, ok := uvarint(b)
	if !ok {
		return 0, nil, ErrMalformed
	}
	return int64(u), rest, nil
}

// LastDouble reads the value of the shape Double that b ends with, or 0 if b is too short.
func LastDouble(b []byte) float64 {
	if len(b) < 8 {
		return 0
	}
	return math.Float64frombits(binary.BigEndian.Uint64(b[len(b)-8:]))
}

func uvarint(b []byte) (uint64, []byte, bool) {
	v, n := binary.Uvarint(b)
	if n <= 0 {
		return 0, nil, false
	}
	return v, b[n:], true
}

func drop(b []byte, n uint64) ([]byte, bool) {
	if n > uint64(len(b)) {
		return nil, false
	}
	return b[n:], true
}

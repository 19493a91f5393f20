package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// ErrMismatch reports bytes that are not a value of their type, or only the start of one.
var ErrMismatch = errors.New("the bytes do not match the description of their type")

// ErrUnexported reports a struct that has more fields than its description, so that it is unknown which of them are nil.
var ErrUnexported = errors.New("a struct has unexported fields in unknown places")

// cursor takes bytes off the start of b. After an error it gives zeros.
type cursor struct {
	b   []byte
	err error
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.b = nil
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.b)) {
		c.fail(ErrMismatch)
		return nil
	}
	taken := c.b[:n:n]
	c.b = c.b[n:]
	return taken
}

// fixed reads a big-endian number of some bytes.
func (c *cursor) fixed(size uint64) (n uint64) {
	for _, b := range c.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (c *cursor) uvarint() uint64 {
	n, size := binary.Uvarint(c.b)
	if size <= 0 {
		c.fail(ErrMismatch)
		return 0
	}
	c.b = c.b[size:]
	return n
}

func (c *cursor) prefixed() []byte { return c.take(c.uvarint()) }

// since returns what has been read since the cursor was at start.
func (c *cursor) since(start []byte) []byte { return start[:len(start)-len(c.b)] }

// close takes over the error of a cursor for a part, which must have been read to its end.
func (c *cursor) close(part *cursor) {
	if part.err != nil {
		c.fail(part.err)
	} else if len(part.b) > 0 {
		c.fail(ErrMismatch)
	}
}

// items calls item for each item of a list or a map, and counted with the bytes that say how many follow.
func (c *cursor) items(counted func([]byte), item func()) {
	start := c.b
	count := c.fixed(4)
	for inBlocks := count == math.MaxUint32; c.err == nil; start = c.b {
		if inBlocks {
			count = c.uvarint()
		}
		counted(c.since(start))
		if count > uint64(len(c.b)) { // Every item takes a byte.
			c.fail(ErrMismatch)
		}
		for i := uint64(0); i < count && c.err == nil; i++ {
			item()
		}
		if !inBlocks || count == 0 {
			return
		}
	}
}

// fields reads a row. It calls field for each that is not nil, which must read that.
func (c *cursor) fields(t *Type, field func(i int)) {
	count, nils := c.uvarint(), c.prefixed()
	switch {
	case c.err != nil:
	case count < uint64(len(t.Fields)):
		c.fail(fmt.Errorf("%w: a struct has %d fields, not %d", ErrMismatch, count, len(t.Fields)))
	case count > uint64(len(t.Fields)) && len(nils) > 0:
		c.fail(ErrUnexported)
	}
	for i := 0; i < len(t.Fields) && c.err == nil; i++ {
		if i/8 >= len(nils) || nils[i/8]>>(i%8)&1 == 0 {
			field(i)
		}
	}
}

// skip reads a value, and returns its bytes.
func (c *cursor) skip(t *Type) []byte {
	start := c.b
	switch {
	case t.Prefixed, t.Kind == Bytes, t.Kind == String:
		c.prefixed()
	case t.Kind == Absent:
	case t.Kind == Bool:
		c.take(1)
	case t.Kind == Number:
		t.number.read(c)
	case t.Kind == Pair:
		c.skip(t.Parts[0])
		c.skip(t.Parts[1])
	case t.Kind == List, t.Kind == Map:
		c.items(func([]byte) {}, func() {
			for _, part := range t.Parts {
				c.skip(part)
			}
		})
	case t.Kind == Nullable:
		if c.fixed(1) != 0 {
			c.skip(t.Parts[0])
		}
	case t.Kind == Row:
		c.fields(t, func(i int) { c.skip(t.Fields[i].Type) })
	case t.Kind == Union:
		c.prefixed()
		c.prefixed()
	case t.Kind == Unreadable:
		c.fail(fmt.Errorf("%w, which has the unknown part %q", ErrMismatch, t.Text))
	default: // Without their prefix, the others take all that is left.
		c.take(uint64(len(c.b)))
	}
	return c.since(start)
}

// Cut takes the first value off b.
func (t *Type) Cut(b []byte) (value, rest []byte, err error) {
	c := cursor{b: b}
	value = c.skip(t)
	return value, c.b, c.err
}

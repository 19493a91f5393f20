package schema

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// Verify reads the first value in src as strictly as the Go SDK would, also within length prefixes, and returns what
// follows it. The description must be exact, since each struct must have just as many fields as that has.
func (t *Type) Verify(src []byte) (rest []byte, err error) {
	c := cursor{b: src}
	c.verify(t)
	return c.b, c.err
}

// readable reports whether the end of every part of a value can be found, without which none can be verified.
func (t *Type) readable() bool {
	for _, part := range t.Parts {
		if !part.readable() {
			return false
		}
	}
	for _, field := range t.Fields {
		if !field.readable() {
			return false
		}
	}
	return t.Kind != Unreadable
}

func (c *cursor) verifyPart(t *Type) {
	part := cursor{b: c.prefixed()}
	if c.err == nil && t.readable() {
		part.verify(t)
		c.close(&part)
	}
}

func (c *cursor) verify(t *Type) {
	switch {
	case t.Prefixed:
		c.verifyPart(t.Bare())
	case t.Kind == Pair, t.Kind == Tuple:
		c.verify(t.Parts[0])
		if c.verify(t.Parts[1]); t.Kind == Tuple && !isKV(t) {
			c.take(uint64(len(c.b))) // its window
		}
	case t.Kind == List, t.Kind == Map:
		c.items(func([]byte) {}, func() {
			for _, part := range t.Parts {
				c.verify(part)
			}
		})
	case t.Kind == Nullable:
		if c.fixed(1) != 0 {
			c.verify(t.Parts[0])
		}
	case t.Kind == Row && !t.IsLogical():
		if count, size := binary.Uvarint(c.b); size > 0 && count != uint64(len(t.Fields)) {
			c.fail(fmt.Errorf("a struct was stored with %d fields, and now has %d", count, len(t.Fields)))
		}
		c.fields(t, func(i int) { c.verify(t.Fields[i].Type) })
	case t.Kind == Union:
		c.verifyPart(t.Parts[c.input(t)])
	default:
		c.skip(t)
	}
}

func isKV(t *Type) bool { return strings.HasPrefix(t.Text, "weir.KV<") }

package schema

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// Converter rewrites the values of one type as those of another. A nil one changes nothing. It is not safe for concurrent use.
type Converter struct {
	convert conversion
	in      cursor
}

// conversion reads one value and appends its new form.
type conversion func(dst []byte, c *cursor) []byte

// Next appends the new form of the first value in src, and returns what follows that value.
func (v *Converter) Next(dst, src []byte) (out, rest []byte, err error) {
	v.in = cursor{b: src}
	out = v.convert(dst, &v.in)
	if v.in.err != nil {
		return dst, src, v.in.err
	}
	return out, v.in.b, nil
}

// Whole appends the new form of src, which is one value.
func (v *Converter) Whole(dst, src []byte) ([]byte, error) {
	if v == nil {
		return append(dst, src...), nil
	}
	out, rest, err := v.Next(dst, src)
	if err == nil && len(rest) > 0 {
		err = ErrMismatch
	}
	return out, err
}

// orCopy returns f, or if that is nil a conversion that copies a value of the type t.
func orCopy(f conversion, t *Type) conversion {
	if f != nil {
		return f
	}
	return func(dst []byte, c *cursor) []byte { return append(dst, c.skip(t)...) }
}

// unwrapping gives f a value that comes after its length.
func unwrapping(f conversion) conversion {
	var part cursor
	return func(dst []byte, c *cursor) []byte {
		part = cursor{b: c.prefixed()}
		dst = f(dst, &part)
		c.close(&part)
		return dst
	}
}

// wrapping puts the length before what f appends.
func wrapping(f conversion) conversion {
	return func(dst []byte, c *cursor) []byte {
		start := len(dst)
		dst = f(dst, c)
		var size [binary.MaxVarintLen64]byte
		return slices.Insert(dst, start, binary.AppendUvarint(size[:0], uint64(len(dst)-start))...)
	}
}

func inSequence(parts ...conversion) conversion {
	return func(dst []byte, c *cursor) []byte {
		for _, part := range parts {
			dst = part(dst, c)
		}
		return dst
	}
}

func copyRest(dst []byte, c *cursor) []byte { return append(dst, c.take(uint64(len(c.b)))...) }

func copyPrefixed(dst []byte, c *cursor) []byte {
	start := c.b
	c.prefixed()
	return append(dst, c.since(start)...)
}

// copyFlag also reports whether the flag is set.
func copyFlag(dst []byte, c *cursor) ([]byte, bool) {
	flag := byte(c.fixed(1))
	return append(dst, flag), flag != 0
}

// eachItem converts a list or a map. If it becomes an array, it must have that one's length.
func eachItem(item conversion, length int) conversion {
	return func(dst []byte, c *cursor) []byte {
		items := 0
		c.items(func(count []byte) { dst = append(dst, count...) }, func() { dst, items = item(dst, c), items+1 })
		if length != 0 && items != length {
			c.fail(fmt.Errorf("%w: a slice of %d items does not fit an array of %d", ErrMismatch, items, length))
		}
		return dst
	}
}

func unlessNull(value conversion) conversion {
	return func(dst []byte, c *cursor) []byte {
		dst, present := copyFlag(dst, c)
		if present {
			return value(dst, c)
		}
		return dst
	}
}

// unlessEmpty is for a part that takes all the bytes that are left, and has none if it is absent.
func unlessEmpty(value conversion) conversion {
	return func(dst []byte, c *cursor) []byte {
		if len(c.b) == 0 {
			return dst
		}
		return value(dst, c)
	}
}

// source is where a field of a new row comes from. A field without a conversion is new.
type source struct {
	index   int
	convert conversion
}

// rearranging writes a new field as nil, which the Go SDK reads as the zero value of any type.
func rearranging(was *Type, sources []source) conversion {
	values, present := make([][]byte, len(was.Fields)), make([]bool, len(was.Fields))
	nils := make([]byte, (len(sources)+7)/8)
	var part cursor
	return func(dst []byte, c *cursor) []byte {
		clear(present)
		clear(nils)
		c.fields(was, func(i int) { values[i], present[i] = c.skip(was.Fields[i].Type), true })
		size := 0
		for i, from := range sources {
			if from.convert == nil || !present[from.index] {
				nils[i/8], size = nils[i/8]|1<<(i%8), i/8+1
			}
		}
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(sources))), uint64(size))
		dst = append(dst, nils[:size]...)
		for _, from := range sources {
			if from.convert != nil && present[from.index] && c.err == nil {
				part = cursor{b: values[from.index]}
				dst = from.convert(dst, &part)
				c.close(&part)
			}
		}
		return dst
	}
}

// byInput converts a value of a CoGroupByKey, which has the number of its input and then its bytes.
func byInput(inputs []conversion) conversion {
	for i, input := range inputs {
		inputs[i] = wrapping(unwrapping(input))
	}
	return func(dst []byte, c *cursor) []byte {
		start := c.b
		index, size := binary.Varint(c.prefixed())
		if size <= 0 || index < 0 || index >= int64(len(inputs)) {
			c.fail(ErrMismatch)
			return dst
		}
		return inputs[index](append(dst, c.since(start)...), c)
	}
}

// The sides of an Envelope.
const (
	LeftSide = iota
	RightSide
	RowSide
	TombstoneSide
	// GroupSide has several of a join's envelopes as its value, each with a time before it and both after their length.
	GroupSide
)

// bySide converts an Envelope: its side, its long key, its origin and its value.
func bySide(parts []conversion) conversion {
	origin := func(f conversion) conversion { return wrapping(unwrapping(unlessEmpty(f))) }
	var envelope conversion
	member := wrapping(unwrapping(func(dst []byte, c *cursor) []byte {
		if dst = append(dst, c.take(8)...); len(c.b) > 0 && c.b[0] > RightSide {
			c.fail(ErrMismatch)
			return dst
		}
		return envelope(dst, c)
	}))
	sides := [...]conversion{
		LeftSide:      inSequence(copyPrefixed, origin(parts[0]), unlessEmpty(parts[1])),
		RightSide:     inSequence(copyPrefixed, origin(parts[2]), unlessEmpty(parts[3])),
		RowSide:       inSequence(copyPrefixed, copyPrefixed, parts[4]),
		TombstoneSide: copyRest,
		GroupSide: inSequence(copyPrefixed, copyPrefixed, func(dst []byte, c *cursor) []byte {
			for len(c.b) > 0 {
				dst = member(dst, c)
			}
			return dst
		}),
	}
	envelope = func(dst []byte, c *cursor) []byte {
		side := c.fixed(1)
		if side >= uint64(len(sides)) {
			c.fail(ErrMismatch)
			return dst
		}
		return sides[side](append(dst, byte(side)), c)
	}
	return envelope
}

// eachShare converts Shares: after a version, for each a count, an origin, an error, and perhaps an accumulator.
func eachShare(origin, accumulator conversion) conversion {
	share := inSequence(wrapping(unwrapping(unlessEmpty(origin))), copyPrefixed, unlessNull(wrapping(unwrapping(accumulator))))
	return unlessEmpty(func(dst []byte, c *cursor) []byte {
		for dst = append(dst, c.take(1)...); len(c.b) > 0; {
			dst = share(binary.AppendUvarint(dst, c.uvarint()), c)
		}
		return dst
	})
}

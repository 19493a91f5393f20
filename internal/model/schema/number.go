package schema

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// number is a type of numbers and its encoding.
type number struct {
	class    class
	bits     int
	encoding encoding
}

type class uint8

const (
	signed class = iota
	unsigned
	floating
)

type encoding uint8

const (
	varint   encoding = iota // of the 64 bits, whatever the sign
	zigzag                   // Go's signed varint
	fixed                    // big-endian
	reversed                 // a varint of a float64's bytes, in reverse
)

// fieldNumbers has the numbers within a row.
var fieldNumbers = map[string]number{
	"int8(int64)": {signed, 8, varint}, "int16": {signed, 16, fixed}, "int32": {signed, 32, varint},
	"int64": {signed, 64, varint}, "int(int64)": {signed, 64, varint},
	"byte": {unsigned, 8, fixed}, "uint16(int16)": {unsigned, 16, fixed}, "uint32(int32)": {unsigned, 32, varint},
	"uint64(int64)": {unsigned, 64, varint}, "uint(int64)": {unsigned, 64, varint},
	"float": {floating, 32, fixed}, "double": {floating, 64, fixed},
}

// coderNumbers has those that are values by themselves.
var coderNumbers = map[string]number{
	"varint": {signed, 64, varint}, "varintz<int>": {signed, 64, zigzag},
	"varintz<int8>": {signed, 8, zigzag}, "varintz<int16>": {signed, 16, zigzag}, "varintz<int32>": {signed, 32, zigzag},
	"varuintz<uint8>": {unsigned, 8, varint}, "varuintz<uint16>": {unsigned, 16, varint}, "varuintz<uint32>": {unsigned, 32, varint},
	"varuintz<uint64>": {unsigned, 64, varint}, "varuintz<uint>": {unsigned, 64, varint},
	"float<float32>": {floating, 32, reversed}, "double": {floating, 64, fixed},
}

// fitsIn reports whether every number of the type n is also one of the type wider.
func (n number) fitsIn(wider number) bool {
	switch {
	case n.class == wider.class:
		return n.bits <= wider.bits
	case n.class == floating || wider.class == unsigned:
		return false
	}
	// A float's mantissa holds more than half its bits.
	return n.bits < wider.bits
}

// read returns an integer in 64 bits, or the bits of a float64.
func (n number) read(c *cursor) uint64 {
	switch n.encoding {
	case varint:
		return c.uvarint()
	case zigzag:
		u := c.uvarint()
		return u>>1 ^ -(u & 1)
	case reversed:
		return bits.ReverseBytes64(c.uvarint())
	default:
	}
	u := c.fixed(uint64(n.bits / 8))
	switch {
	case n.class == floating && n.bits == 32:
		return math.Float64bits(float64(math.Float32frombits(uint32(u))))
	case n.class == signed:
		return uint64(int64(u<<(64-n.bits)) >> (64 - n.bits))
	}
	return u
}

// append writes what was read as a number of the type from, which fits in n.
func (n number) append(dst []byte, u uint64, from number) []byte {
	if n.class == floating && from.class != floating {
		u = math.Float64bits(float64(int64(u)))
	}
	switch n.encoding {
	case varint:
		return binary.AppendUvarint(dst, u)
	case zigzag:
		return binary.AppendVarint(dst, int64(u))
	case reversed:
		return binary.AppendUvarint(dst, bits.ReverseBytes64(u))
	default:
	}
	if n.class == floating && n.bits == 32 {
		u = uint64(math.Float32bits(float32(math.Float64frombits(u))))
	}
	for shift := n.bits - 8; shift >= 0; shift -= 8 {
		dst = append(dst, byte(u>>shift))
	}
	return dst
}

package keyed

import (
	"crypto/sha256"
	"slices"

	"github.com/weirstream/weir/internal/compose/codec"
)

// Side says which of a step's inputs an element is from.
type Side byte

// The sides. A step with one input has only the left.
const (
	Left Side = iota
	Right
	// Row and Tombstone are from a table.
	Row
	Tombstone
	// Group has several elements of a join as its value; see [Groups].
	Group
)

// Element is an element on its way to its key's state, or in it.
type Element struct {
	Side Side
	// LongKey is the whole key if [ShortKey] has shortened it.
	LongKey []byte
	// Origin is empty if none is tracked. A table's element has its offset here, as [codec.AppendOrdered] writes it.
	Origin []byte
	Value  []byte
}

// Append appends the element's encoding.
func (e Element) Append(dst []byte) []byte {
	dst = slices.Grow(dst, e.MostBytes())
	return append(codec.AppendField(codec.AppendField(append(dst, byte(e.Side)), e.LongKey), e.Origin), e.Value...)
}

// MostBytes bounds the size of the encoding.
func (e Element) MostBytes() int { return 10 + len(e.LongKey) + len(e.Origin) + len(e.Value) }

// ReadElement takes all that is left in r.
func ReadElement(r *codec.Reader) Element {
	e := Element{Side: Side(r.Byte()), LongKey: r.Field(), Origin: r.Field()}
	e.Value = r.Rest
	if e.Side > Group {
		r.Err = codec.ErrDamaged
	}
	return e
}

// StartOfOrigin takes the start of a left element's encoding, and returns it from its origin on, or nil.
func StartOfOrigin(start []byte) []byte {
	r := codec.Reader{Rest: start}
	side, _, size := Side(r.Byte()), r.Field(), r.Uvarint()
	if r.Err != nil || side != Left || size == 0 {
		return nil
	}
	return r.Rest
}

// longestKey keeps a key within what the runner stores whole, and so can find the slot of.
const longestKey = 256

// ShortKey returns the key under which an element is shuffled, and key itself if that differs.
// A key that was shortened is longer than any that was not.
func ShortKey(key []byte) (short, long []byte) {
	if len(key) <= longestKey {
		return key, nil
	}
	digest := sha256.Sum256(key)
	return slices.Concat(key[:longestKey], digest[:]), key
}

// timeKey returns the key of an entry that is sorted by time among those with its prefix.
func timeKey(prefix []byte, at Time) []byte {
	return codec.AppendOrdered(append(make([]byte, 0, len(prefix)+16), prefix...), at)
}

// timeOf reads the time in a key that starts with a [timeKey].
func timeOf(prefix, key []byte) Time {
	r := codec.Reader{Rest: key[len(prefix):]}
	return Time(r.Ordered())
}

package keyed

import (
	"bytes"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/tree"
)

// Cell is one field of the user's state: a value, a list or a map. Each of its items is an entry whose key is
// the cell's name and the item's: nothing, a number, or a map's key. The entry's value is when it expires, and the item.
//
// Its methods panic at what cannot be stored, which fails the call.
type Cell struct {
	access       *Access
	name         string
	prefix       []byte
	ttl          time.Duration
	keys, values *codec.Codec
}

// longestName bounds a map's key and a timer's name, which a page's neighbours may repeat.
const longestName = 64 << 10

// NewCell returns the cell of a field. It has a key type only if it is a map.
func NewCell(access *Access, name string, ttl time.Duration, key, value reflect.Type) Cell {
	return Cell{access: access, name: name, prefix: slices.Clip(codec.AppendField([]byte{'c'}, name)), ttl: ttl, keys: codec.NewKey(key), values: codec.New(value)}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// keyOf returns the entry's key for a map's key, or for a value if that is nil.
func (c *Cell) keyOf(key beam.T) []byte {
	c.access.with(func(*Session, *tree.Tree) {}) // An unbound cell has no codecs.
	if key == nil {
		return c.prefix
	}
	encoded := must(c.keys.Append(c.prefix, "a key of the state "+c.name, key))
	checkName("a key of the state "+c.name, len(encoded)-len(c.prefix))
	return encoded
}

func checkName(what string, size int) {
	if size > longestName {
		panic(failure.Unencodable(fmt.Sprintf("%s takes %d bytes, and the limit is %d", what, size, longestName)))
	}
}

// live returns the item in an entry's value, or nil if there is none or it has expired.
func (s *Session) live(stored []byte) []byte {
	r := codec.Reader{Rest: stored}
	if Time(r.Ordered()) < s.readAt {
		return nil
	}
	return r.Rest
}

func (c *Cell) decode(item []byte) beam.T {
	return must(c.values.Decode("a value of the state "+c.name, item))
}

// Get returns the item under a key, or nil.
func (c *Cell) Get(key beam.T) beam.T {
	var item []byte
	at := c.keyOf(key)
	c.access.with(func(s *Session, state *tree.Tree) { item = s.live(state.Get(at)) })
	if item == nil {
		return nil
	}
	return c.decode(item)
}

// Set gives a key an item.
func (c *Cell) Set(key, value beam.T) {
	at := c.keyOf(key)
	c.put(value, func(*tree.Tree) []byte { return at })
}

// Add puts an item at the end of a list.
func (c *Cell) Add(value beam.T) {
	list := c.keyOf(nil)
	c.put(value, func(state *tree.Tree) []byte { return nextOf(state, list) })
}

func (c *Cell) put(value beam.T, place func(*tree.Tree) []byte) {
	const timeSize = 8
	stored := must(c.values.Append(make([]byte, timeSize, 32), "a value of the state "+c.name, value))
	c.access.with(func(s *Session, state *tree.Tree) {
		key, expires := place(state), Never
		if c.ttl > 0 {
			expires = after(s.writeAt, c.ttl)
			// The timer stays where it is while an item is written again and again, and moves on when it fires.
			if old := state.Get(key); old != nil && timeOf(nil, old) != Never {
				expires = max(expires, timeOf(nil, old))
			} else {
				setTimer(state, expiryTimer, key, EventTime, expires, []byte{})
			}
		}
		codec.AppendOrdered(stored[:0], expires)
		state.Put(key, stored)
	})
}

// Delete removes the item under a key.
func (c *Cell) Delete(key beam.T) {
	at := c.keyOf(key)
	c.access.with(func(_ *Session, state *tree.Tree) { remove(state, at) })
}

func remove(state *tree.Tree, key []byte) {
	state.Delete(key)
	clearTimer(state, expiryTimer, key)
}

// Clear removes all items.
func (c *Cell) Clear() {
	c.access.with(func(_ *Session, state *tree.Tree) {
		for e, ok := state.First(c.prefix, c.prefix); ok; e, ok = state.First(c.prefix, e.Key) {
			remove(state, e.Key)
		}
	})
}

// All gives the items in the order of their keys' bytes, up to the one that is last when it starts. It gives keys only for a map.
func (c *Cell) All(isMap bool) iter.Seq2[beam.T, beam.T] {
	return func(yield func(key, value beam.T) bool) {
		var e, last tree.Entry
		var ok bool
		c.access.with(func(_ *Session, state *tree.Tree) {
			e, ok = state.First(c.prefix, c.prefix)
			last, _ = state.Last(c.prefix, successor(c.prefix))
		})
		for ok && bytes.Compare(e.Key, last.Key) <= 0 {
			var key beam.T
			if item := c.access.session.live(e.Value); item != nil {
				if isMap {
					key = must(c.keys.Decode("a key of the state "+c.name, e.Key[len(c.prefix):]))
				}
				if !yield(key, c.decode(item)) {
					return
				}
			}
			c.access.with(func(_ *Session, state *tree.Tree) { e, ok = state.Next(c.prefix, e.Key) })
		}
	}
}

// successor returns the least key that is greater than all with a prefix. That ends in a field's name, whose last byte is never 0xff.
func successor(prefix []byte) []byte {
	next := bytes.Clone(prefix)
	next[len(next)-1]++
	return next
}

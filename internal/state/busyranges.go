package state

import (
	"bytes"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weirstream/weir/internal/wire"
)

// busyRanges keeps the key ranges that get many writes in files of their own.
//
// Each operator's keys in an ordered space are a range, which mostly grows at its end. A file with the ends
// of two ranges overlaps all that lies between them, and Pebble would rewrite that at every compaction.
// To part all ranges would give a copy with many slots thousands of tiny files.
type busyRanges struct {
	mu sync.Mutex
	// starts has the first key of each, in order.
	starts [][]byte
}

const (
	// busyWrites in one save make a range busy.
	busyWrites     = 2000
	mostBusyRanges = 64
)

// note takes the changes of a slot's save, in the order of their keys.
func (b *busyRanges) note(slotPrefix []byte, changes []Entry, order []uint32) {
	for i := 0; i+busyWrites <= len(order); i += busyWrites / 2 {
		first, last := changes[order[i]].Key, changes[order[i+busyWrites-1]].Key
		if len(first) >= wire.PrefixSize && wire.Ordered(first) && bytes.HasPrefix(last, first[:wire.PrefixSize]) {
			b.add(slices.Concat(slotPrefix, first[:wire.PrefixSize]))
		}
	}
}

func (b *busyRanges) add(start []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if at, known := slices.BinarySearchFunc(b.starts, start, bytes.Compare); !known && len(b.starts) < mostBusyRanges {
		b.starts = slices.Insert(b.starts, at, start)
	}
}

// endOfFile is a pebble.SpanPolicyFunc. It returns the key before which a file that starts with first must end, or nil.
func (b *busyRanges) endOfFile(first []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, start := range b.starts {
		if bytes.HasPrefix(first, start) {
			return pebble.SpanPolicy{}, wire.After(start), nil
		} else if bytes.Compare(first, start) < 0 {
			return pebble.SpanPolicy{}, start, nil
		}
	}
	return pebble.SpanPolicy{}, nil, nil
}

package stored

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/wire"
)

// Backlog is a queue of elements that outlasts an epoch. Each is written once,
// however many epochs it waits, and only the place of the first one changes.
type Backlog struct {
	// Backlog is what its owner must store.
	wire.Backlog
	bags *Bags
}

// NewBacklog goes on from what was stored, or from an empty queue.
func NewBacklog(bags *Bags, stored wire.Backlog) Backlog {
	bags.pin(stored.Pins, 1)
	return Backlog{stored, bags}
}

// Empty reports whether no element is left.
func (b *Backlog) Empty() bool { return b.First == b.Run.Chunks }

// Add appends elements.
func (b *Backlog) Add(elems [][]byte) {
	if b.Empty() {
		b.Run, b.First = wire.Run{ID: b.bags.ids.Next()}, 0
	}
	var chunk []byte
	for i, elem := range elems {
		chunk = wire.AppendBytes(chunk, elem)
		if len(chunk) >= ChunkSize || i == len(elems)-1 {
			b.bags.state.Insert(chunkKey(b.Run, b.Run.Chunks), chunk)
			b.Run.Chunks, chunk = b.Run.Chunks+1, nil
		}
	}
}

// Pin keeps the chunks of a bag that an element refers to until the queue is empty, even if the bag is discarded.
func (b *Backlog) Pin(values wire.Bag) {
	for _, run := range values.Runs {
		if at, found := slices.BinarySearch(b.Pins, run.ID); !found {
			b.Pins = slices.Insert(b.Pins, at, run.ID)
			b.bags.pin([]uint64{run.ID}, 1)
		}
	}
}

// Each visits the elements from the first, until visit returns false.
func (b *Backlog) Each(visit func(elem []byte) (more bool)) error {
	_, _, err := b.walk(visit)
	return err
}

// walk is Each, and returns the place behind the last element that it has visited.
func (b *Backlog) walk(visit func(elem []byte) (more bool)) (index, skip uint64, err error) {
	index, skip = b.First, b.Skip
	for more := true; more && index < b.Run.Chunks; index, skip = index+1, 0 {
		chunk := b.bags.state.Get(chunkKey(b.Run, index))
		if skip >= uint64(len(chunk)) {
			return 0, 0, cmp.Or(b.bags.state.Err(), errMissingChunk)
		}
		r := wire.NewReader(chunk[skip:])
		for more && r.More() {
			elem := r.Bytes()
			if err := r.Err(); err != nil {
				return 0, 0, wire.Damaged("backlog", err)
			}
			more = visit(elem)
		}
		if r.More() {
			return index, uint64(len(chunk) - len(r.Rest())), nil
		}
	}
	return index, skip, nil
}

// Drop removes the first count elements, which must be at least one.
func (b *Backlog) Drop(count int) error {
	index, skip, err := b.walk(func([]byte) bool {
		count--
		return count > 0
	})
	if err != nil {
		return err
	}
	for b.Skip = skip; b.First < index; b.First++ {
		b.bags.state.Delete(chunkKey(b.Run, b.First))
	}
	if b.Empty() {
		b.bags.pin(b.Pins, -1)
		b.Pins = nil
	}
	return nil
}

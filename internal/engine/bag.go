package engine

import (
	"encoding/binary"
	"errors"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/wire"
)

const (
	// chunkSize is the size at which a bag's newest values become an entry of their own.
	chunkSize = 64 << 10
	// inlineTail is the most that stays in the bag's owner from epoch to epoch.
	// Every append writes it to the changelog again.
	inlineTail = 192
)

// bag is a list of encoded values that may be far larger than memory. The older
// values are in chunks, each an entry in state; the bag itself is small, and is
// stored inside the entry of whatever owns it.
type bag struct {
	runs        []run
	tail        []byte
	count, size int64
}

// run is the chunks that are numbered from 0 under one id.
type run struct {
	id     uint64
	chunks uint64
}

func (r run) key(i uint64) []byte {
	key := append(make([]byte, 0, 17), byte(wire.SpaceChunk))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, r.id), i)
}

// add appends count values, given back to back.
func (b *bag) add(s *Slot, values []byte, count int64) {
	b.tail = append(b.tail, values...)
	b.count += count
	b.size += int64(len(values))
	if len(b.tail) >= chunkSize {
		b.seal(s)
	}
}

func (b *bag) seal(s *Slot) {
	if len(b.runs) == 0 {
		b.runs = append(b.runs, run{id: s.newID()})
	}
	last := &b.runs[len(b.runs)-1]
	s.State.Insert(last.key(last.chunks), b.tail)
	last.chunks++
	b.tail = nil
}

// absorb moves the values of another bag here, without reading its chunks.
func (b *bag) absorb(s *Slot, other *bag) {
	b.runs, b.count, b.size = append(b.runs, other.runs...), b.count+other.count, b.size+other.size
	if len(b.tail) == 0 {
		b.tail = other.tail
	} else if b.tail = append(b.tail, other.tail...); len(b.tail) >= chunkSize {
		b.seal(s)
	}
	*other = bag{}
}

// store moves a long tail into a chunk, and appends the rest of the bag to its owner's value.
func (b *bag) store(s *Slot, dst []byte, longest int) []byte {
	if len(b.tail) > longest {
		b.seal(s)
	}
	return b.appendTo(dst)
}

func (b *bag) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(b.count)), uint64(b.size))
	dst = binary.AppendUvarint(dst, uint64(len(b.runs)))
	for _, r := range b.runs {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, r.id), r.chunks)
	}
	return wire.AppendBytes(dst, b.tail)
}

func readBag(r *wire.Reader) bag {
	b := bag{count: int64(r.Uvarint()), size: int64(r.Uvarint())}
	for range r.Count() {
		b.runs = append(b.runs, run{id: r.Uvarint(), chunks: r.Uvarint()})
	}
	b.tail = r.Bytes() // It has no spare capacity, so appending to it copies.
	return b
}

// parseBag reads a value that is nothing but a bag. No value is an empty bag.
func parseBag(stored []byte) (bag, error) {
	if stored == nil {
		return bag{}, nil
	}
	r := wire.NewReader(stored)
	b := readBag(&r)
	if r.Err() != nil {
		return bag{}, damaged("values", r.Err())
	}
	return b, nil
}

var errMissingChunk = damaged("values", errors.New("a chunk is missing"))

// pages reads the values that the bag has now.
func (b *bag) pages(s *Slot) bundle.Pages {
	runs, next, tail := append([]run(nil), b.runs...), uint64(0), b.tail
	return func() ([]byte, error) {
		for len(runs) > 0 && next == runs[0].chunks {
			runs, next = runs[1:], 0
		}
		if len(runs) == 0 {
			page := tail
			if tail = nil; len(page) == 0 {
				return nil, nil
			}
			return page, nil
		}
		page := s.State.Peek(runs[0].key(next))
		if next++; page == nil {
			return nil, s.explain(errMissingChunk)
		}
		return page, nil
	}
}

// each visits the bag's values a page at a time.
func (b *bag) each(s *Slot, visit func(page []byte)) error {
	if len(b.runs) == 0 {
		visit(b.tail)
		return nil
	}
	for next := b.pages(s); ; {
		page, err := next()
		if page == nil {
			return err
		}
		visit(page)
	}
}

// longRun is the number of chunks from which a run is checked before it is deleted,
// so that a damaged number cannot cause deletions without end.
const longRun = 64

func (b *bag) clear(s *Slot) error {
	for _, r := range b.runs {
		if r.chunks >= longRun && s.State.Peek(r.key(r.chunks-1)) == nil {
			return errMissingChunk
		}
		for i := range r.chunks {
			s.State.Delete(r.key(i))
		}
	}
	*b = bag{}
	return nil
}

// discard empties the bag, but leaves its chunks until the end of the slot's
// Advance: a bundle that has not run yet may have a token for them.
func (b *bag) discard(s *Slot) {
	if len(b.runs) > 0 {
		s.garbage = append(s.garbage, bag{runs: b.runs})
	}
	*b = bag{}
}

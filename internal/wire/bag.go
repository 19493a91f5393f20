package wire

import "encoding/binary"

// ChunkKey is the key of one chunk of a bag. The value is encoded values, back to back.
type ChunkKey struct{ Run, Index uint64 }

// Append appends the key.
func (k ChunkKey) Append(dst []byte) []byte {
	dst = append(orNew(dst, 1+idSize+8), byte(SpaceChunk))
	return binary.BigEndian.AppendUint64(appendID(dst, k.Run), k.Index)
}

// ParseChunkKey reads a ChunkKey.
func ParseChunkKey(key []byte) (ChunkKey, error) {
	r := NewReader(key)
	r.space(SpaceChunk)
	k := ChunkKey{r.Uint64(), r.Uint64()}
	return k, r.damage("key")
}

// Bag is a list of encoded values that may be far larger than memory. The older
// values are in chunks, each an entry of its own. The bag itself is small: it is
// stored inside the value of whatever owns it, and is the token of a large group.
type Bag struct {
	// Count is the number of all its values, and Size that of their bytes.
	Count, Size int64
	Runs        []Run
	// Tail is the newest values, back to back.
	Tail []byte
}

// Run is the chunks that are numbered from 0 under one id.
type Run struct{ ID, Chunks uint64 }

// Append appends the value.
func (b Bag) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(b.Count)), uint64(b.Size))
	return AppendBytes(appendRuns(dst, b.Runs), b.Tail)
}

func appendRuns(dst []byte, runs []Run) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(runs)))
	for _, run := range runs {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, run.ID), run.Chunks)
	}
	return dst
}

func (r *Reader) runs() (runs []Run) {
	for range r.Count() {
		runs = append(runs, Run{r.Uvarint(), r.Uvarint()})
	}
	return runs
}

func (r *Reader) bag() Bag {
	b := Bag{Count: int64(r.Uvarint()), Size: int64(r.Uvarint()), Runs: r.runs()}
	b.Tail = r.Bytes() // It has no spare capacity, so appending to it copies.
	return b
}

// ParseBag reads a Bag, or the one that a KeyedBag starts with. Nil, which is no value, is an empty bag.
func ParseBag(value []byte) (Bag, error) {
	if value == nil {
		return Bag{}, nil
	}
	r := NewReader(value)
	b := r.bag()
	if r.failed {
		return Bag{}, r.damage("values")
	}
	return b, nil
}

// KeyedBag is a bag that is an entry of its own, under a CellKey or a SideKey.
type KeyedBag struct {
	Values Bag
	// Pane is the index of the pane that the values of a side input come from. For user state under a
	// key of which the state key has only the digest, it is the hash that decides that key's slot, or 0 if unknown.
	Pane int64
	// LongKey is the cell's entry or the side input's key, if the state key has only its digest.
	LongKey []byte
}

// Append appends the value.
func (b KeyedBag) Append(dst []byte) []byte {
	dst = b.Values.Append(orNew(dst, 8+len(b.Values.Tail)))
	return append(binary.AppendVarint(dst, b.Pane), b.LongKey...)
}

// ParseKeyedBag reads a KeyedBag. Nil, which is no value, is an empty bag.
func ParseKeyedBag(value []byte) (KeyedBag, error) {
	if value == nil {
		return KeyedBag{}, nil
	}
	r := NewReader(value)
	b := KeyedBag{Values: r.bag(), Pane: r.Varint()}
	if r.More() {
		b.LongKey = r.Rest()
	}
	if r.failed {
		return KeyedBag{}, r.damage("values")
	}
	return b, nil
}

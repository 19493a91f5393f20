package hashlog

import "iter"

// keyIndex finds positions in a log by their keys' hashes. It keeps no keys and
// only part of each hash, so whoever asks must read the record to be sure.
//
// It is many small tables, so that growing never pauses for long or doubles the memory.
type keyIndex struct {
	tables [1 << tableBits]indexTable
	size   int
}

// indexTable uses linear probing. A cell is a tag above a position, or 0 if it is free.
type indexTable struct {
	cells []uint64
	used  int
}

const (
	tableBits     = 10
	positionBits  = 40
	positionMask  = 1<<positionBits - 1
	tagBits       = 64 - positionBits
	smallestTable = 8
)

// locate returns a hash's table, and the cell that it would have with a position.
func (x *keyIndex) locate(hash uint64, position int64) (*indexTable, uint64) {
	return &x.tables[hash%(1<<tableBits)], max(hash>>positionBits, 1)<<positionBits | uint64(position)&positionMask
}

func (t *indexTable) home(cell uint64) int {
	return int(cell >> positionBits * uint64(len(t.cells)) >> tagBits)
}

func (t *indexTable) next(i int) int {
	if i+1 == len(t.cells) {
		return 0
	}
	return i + 1
}

// positionOf completes a cell's position, of which it has only the low bits. None is before start.
func positionOf(cell uint64, start int64) int64 {
	return start + int64((cell-uint64(start))&positionMask)
}

// candidates gives the positions that may be those of a hash.
func (x *keyIndex) candidates(hash uint64, start int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		t, wanted := x.locate(hash, 0)
		for i := t.home(wanted); t.used > 0 && t.cells[i] != 0; i = t.next(i) {
			if t.cells[i]&^positionMask == wanted && !yield(positionOf(t.cells[i], start)) {
				return
			}
		}
	}
}

func (x *keyIndex) has(hash uint64, position int64) bool {
	t, cell := x.locate(hash, position)
	for i := t.home(cell); t.used > 0 && t.cells[i] != 0; i = t.next(i) {
		if t.cells[i] == cell {
			return true
		}
	}
	return false
}

func (x *keyIndex) add(hash uint64, position int64) {
	t, cell := x.locate(hash, position)
	t.used++
	if 8*t.used > 7*len(t.cells) {
		t.resize()
	}
	t.place(cell)
	x.size++
}

func (t *indexTable) place(cell uint64) {
	i := t.home(cell)
	for t.cells[i] != 0 {
		i = t.next(i)
	}
	t.cells[i] = cell
}

func (t *indexTable) resize() {
	old := t.cells
	t.cells = make([]uint64, max(t.used*8/5, smallestTable))
	for _, cell := range old {
		if cell != 0 {
			t.place(cell)
		}
	}
}

// remove reports whether the index had the position.
func (x *keyIndex) remove(hash uint64, position int64) bool {
	t, cell := x.locate(hash, position)
	if t.used == 0 {
		return false
	}
	gap := t.home(cell)
	for ; t.cells[gap] != cell; gap = t.next(gap) {
		if t.cells[gap] == 0 {
			return false
		}
	}
	// A later cell of the run moves into the gap, unless that would put it before its home.
	for i := t.next(gap); t.cells[i] != 0; i = t.next(i) {
		if t.distance(t.home(t.cells[i]), i) >= t.distance(gap, i) {
			t.cells[gap], gap = t.cells[i], i
		}
	}
	t.cells[gap] = 0
	x.size--
	t.used--
	if 4*t.used < len(t.cells) && len(t.cells) > smallestTable {
		t.resize()
	}
	return true
}

func (t *indexTable) distance(from, to int) int {
	if to < from {
		to += len(t.cells)
	}
	return to - from
}

package hashlog

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAnIndexFindsWhatWasAddedAsItGrowsAndShrinks(t *testing.T) {
	// The positions run past the bits that a cell has for them.
	const start = 3<<positionBits - 2000
	for _, tags := range []uint64{1, 5, 1 << tagBits} {
		random := rand.New(rand.NewPCG(1, tags))
		x, hashes := new(keyIndex), map[int64]uint64{}
		var held []int64
		for position := int64(start); position < start+6000; position++ {
			if growing := position < start+2500; len(held) == 0 || growing == (random.IntN(8) > 0) {
				// Two tables, and tags at both ends of their range, so that runs wrap around.
				hashes[position] = -random.Uint64N(tags)<<positionBits | random.Uint64N(2)
				x.add(hashes[position], position)
				held = append(held, position)
				continue
			}
			i := random.IntN(len(held))
			gone, hash := held[i], hashes[held[i]]
			if !slices.Contains(slices.Collect(x.candidates(hash, start)), gone) || !x.has(hash, gone) || !x.remove(hash, gone) || x.has(hash, gone) || x.remove(hash, gone) {
				t.Fatalf("with %d tags, position %d is not in the index exactly once", tags, gone)
			}
			held = slices.Delete(held, i, i+1)
			delete(hashes, gone)
		}
		if got, want := positionsIn(x, start), slices.Sorted(maps.Keys(hashes)); !slices.Equal(got, want) || x.size != len(want) {
			t.Errorf("with %d tags the index has %d, want %d", tags, got, want)
		}
		if cells := len(x.tables[0].cells) + len(x.tables[1].cells); cells > 4*len(held)+2*smallestTable {
			t.Errorf("with %d tags it keeps %d cells for %d positions", tags, cells, len(held))
		}
	}
}

func positionsIn(x *keyIndex, start int64) (all []int64) {
	for i := range x.tables {
		for _, cell := range x.tables[i].cells {
			if cell != 0 {
				all = append(all, positionOf(cell, start))
			}
		}
	}
	slices.Sort(all)
	return all
}

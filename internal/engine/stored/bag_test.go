package stored

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/wire"
)

// fill adds values of the given sizes, each of one letter from first on, and returns them back to back.
func (f *fixture) fill(b *wire.Bag, first byte, sizes ...int) (all string) {
	for i, size := range sizes {
		value := bytes.Repeat([]byte{first + byte(i)}, size)
		f.bags.Add(b, value, 1)
		all += string(value)
	}
	return all
}

func TestABagKeepsItsValuesInOrderWithOnlyAShortTailInLine(t *testing.T) {
	for name, c := range map[string]struct {
		sizes  []int
		chunks string
		tail   int
	}{
		"empty":                      {nil, "", 0},
		"the longest tail":           {[]int{inlineTail - 1, 1}, "", inlineTail},
		"a byte more":                {[]int{inlineTail, 1}, "c", 0},
		"values that fill a chunk":   {[]int{ChunkSize - 1, 1, 5}, "c", 5},
		"values larger than a chunk": {[]int{3 * ChunkSize, ChunkSize, 1000}, "ccc", 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var b wire.Bag
			want := f.fill(&b, 'a', c.sizes...)
			f.bags.Trim(&b)
			f.wantSpaces(c.chunks)
			f.restart()
			if got := f.read(f.bags.Pages(&b), nil); got != want || len(b.Tail) != c.tail || b.Count != int64(len(c.sizes)) || b.Size != int64(len(want)) {
				t.Errorf("it gives %d bytes of %d, has %d in line, and counts %d values in %d bytes", len(got), len(want), len(b.Tail), b.Count, b.Size)
			}
		})
	}
}

func TestAbsorbingABagReadsNoChunk(t *testing.T) {
	f := newFixture(t)
	var a, b wire.Bag
	want := []byte(f.fill(&a, 'a', ChunkSize, ChunkSize/2) + f.fill(&b, 'c', ChunkSize, ChunkSize/2))
	f.restart()
	before := f.store.gets
	f.bags.Absorb(&a, &b)
	if f.store.gets != before || a.Count != 4 || len(a.Tail) > 0 || b.Count != 0 || b.Runs != nil {
		t.Errorf("after %d reads the bags have %d and %d values, and the first a tail of %d", f.store.gets-before, a.Count, b.Count, len(a.Tail))
	}
	got := []byte(f.read(f.bags.Pages(&a), nil))
	slices.Sort(got)
	if !bytes.Equal(got, want) {
		t.Errorf("it gives %d bytes, which are not the %d of both", len(got), len(want))
	}
}

func TestADiscardedBagCanStillBeReadUntilItIsCollected(t *testing.T) {
	f := newFixture(t)
	var b wire.Bag
	want := f.fill(&b, 'a', ChunkSize, 3)
	early, late := f.bags.Pages(&b), f.bags.Pages(&b)
	f.bags.Discard(&b)
	f.fill(&b, 'x', 3)
	if got := f.read(early, nil); got != want {
		t.Errorf("a reader from before gets %d bytes that end in %q", len(got), got[max(len(got)-3, 0):])
	}
	must(t, f.bags.Collect())
	f.wantSpaces("")
	_, err := readAll(late)
	wantError(t, err, "the stored values cannot be read: a chunk is missing")
}

func TestADamagedNumberOfChunksCausesNoEndlessDeletion(t *testing.T) {
	f := newFixture(t)
	f.bags.Discard(&wire.Bag{Runs: []wire.Run{{ID: 1, Chunks: 1000}}})
	wantError(t, f.bags.Collect(), "a chunk is missing")
}

func TestOpenBagsAreWrittenOutOnceTheyTakeTooMuchMemory(t *testing.T) {
	f := newFixture(t)
	open, value := NewOpenBags(f.bags), make([]byte, ChunkSize/2)
	for i := range 2 * OpenLimit / len(value) {
		b, err := open.Get(fmt.Append(nil, "u", i))
		must(t, err)
		open.Add(b, nil, value)
		if held := len(open.order) * len(value); held > OpenLimit+len(value) {
			t.Fatalf("the open bags hold %d bytes", held)
		}
	}
	b, err := open.Get([]byte("u0"))
	must(t, err)
	if got := f.read(f.bags.Pages(&b.Values), nil); got != string(value) {
		t.Errorf("the first bag has %d bytes, want %d", len(got), len(value))
	}
}

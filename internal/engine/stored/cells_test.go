package stored

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
)

func (f *fixture) cells(windows element.WindowCoder) *Cells {
	blame := func(err error) error { return fmt.Errorf("the step: %w", err) }
	return NewCells(f.bags, Step{Operator: operator, Windows: windows, Single: map[string]bool{"value": true}, Blame: blame})
}

// reopened saves the cells, and opens them again after a restart.
func (f *fixture) reopened(c *Cells) *Cells {
	c.Save()
	must(f.t, f.bags.Collect())
	f.restart()
	return f.cells(c.step.Windows)
}

func TestAValueIsReplacedWholeWhateverItsSize(t *testing.T) {
	f := newFixture(t)
	c, cell := f.cells(element.GlobalWindows), bundle.Cell{ID: "value", Key: []byte("k")}
	for i, step := range []struct {
		size   int
		spaces string
	}{{5, "u"}, {ChunkSize - 1, "u"}, {ChunkSize, "cu"}, {2 * ChunkSize, "cu"}, {5, "u"}, {0, ""}, {ChunkSize, "cu"}, {0, ""}} {
		want := bytes.Repeat([]byte{'a' + byte(i)}, step.size)
		must(t, c.SetValue(cell, want))
		for range 2 {
			if got, err := c.Value(cell); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("step %d: it has %d bytes (%v), want %d", i, len(got), err, len(want))
			}
			c = f.reopened(c)
		}
		f.wantSpaces(step.spaces)
	}
}

func TestAValueOverTheLimitIsRefusedWithItsStepAndName(t *testing.T) {
	c, cell := newFixture(t).cells(element.GlobalWindows), bundle.Cell{ID: "value"}
	must(t, c.Append(cell, []byte("x")))
	wantError(t, c.Append(cell, make([]byte, element.MaxSize)), `the step: a value of the state "value" takes`)
}

func TestAMapListsItsEntriesEvenThoseStoredAsDigests(t *testing.T) {
	f, long := newFixture(t), strings.Repeat("L", 600)
	c := f.cells(element.GlobalWindows)
	entry := func(key, name string) bundle.Cell {
		return bundle.Cell{ID: "map", Key: []byte(key), Entry: []byte(name)}
	}
	for _, name := range []string{"b", long, "a", "c"} {
		must(t, c.Append(entry("k", name), []byte("v")))
	}
	must(t, c.Append(entry("l", "z"), []byte("v")))
	must(t, c.Clear(entry("k", "c")))
	all := bundle.Cell{ID: "map", Key: []byte("k")}
	for range 2 {
		if got := f.read(c.Entries(all)); got != long+"ab" {
			t.Fatalf("the entries are %q", got)
		}
		c = f.reopened(c)
	}
	must(t, c.ClearRange(all, nil, nil))
	f.wantSpaces("U")
}

func TestAnOrderedListIsReadAndClearedByRange(t *testing.T) {
	f := newFixture(t)
	c, list := f.cells(element.GlobalWindows), bundle.Cell{ID: "list", Key: []byte("k")}
	for i, n := range []int64{5, -3, 9, 5, 0} {
		item := list
		item.Entry = bundle.SortKey(n)
		must(t, c.Append(item, []byte{'a' + byte(i)}))
	}
	if got := f.read(c.ReadRange(list, bundle.SortKey(-3), bundle.SortKey(9))); got != "bead" {
		t.Errorf("from -3 up to 9 it has %q", got)
	}
	must(t, c.ClearRange(list, bundle.SortKey(0), bundle.SortKey(6)))
	if got := f.read(f.reopened(c).ReadRange(list, nil, nil)); got != "bc" {
		t.Errorf("without 0 up to 6 it has %q", got)
	}
}

func TestABundleFindsTheCellsThatTheLastOneUsedInTheCache(t *testing.T) {
	f := newFixture(t)
	c := f.cells(element.GlobalWindows)
	cell := func(key int) bundle.Cell { return bundle.Cell{ID: "value", Key: fmt.Append(nil, key)} }
	for key := range 100 {
		must(t, c.SetValue(cell(key), []byte("v")))
	}
	c = f.reopened(c)
	for bundles, wantGets := range []int{3, 0} {
		keys, before := []int{bundles, 10 + bundles, 20 + bundles}, f.store.gets
		for _, key := range keys {
			c.Expect(cell(key).Key, window.Global)
		}
		c.StartBundle()
		for _, key := range keys {
			if got, err := c.Value(cell(key)); string(got) != "v" || err != nil {
				t.Fatalf("key %d has %q (%v)", key, got, err)
			}
		}
		c.FinishBundle()
		if got := f.store.gets - before; got != wantGets {
			t.Errorf("bundle %d read %d keys one by one, want %d", bundles, got, wantGets)
		}
	}
}

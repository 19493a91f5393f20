package tree

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/compose/codec"
)

// memory has the head under the id 0.
type memory struct {
	data          map[uint64][]byte
	read, written int
}

func (m *memory) Head() ([]byte, error)  { return m.Page(0) }
func (m *memory) SetHead(b []byte) error { return m.SetPage(0, b) }

func (m *memory) Page(id uint64) ([]byte, error) {
	m.read += len(m.data[id])
	return m.data[id], nil
}

func (m *memory) SetPage(id uint64, b []byte) error {
	m.written += len(b)
	m.data[id] = b
	if b == nil {
		delete(m.data, id)
	}
	return nil
}

func save(t *testing.T, tr *Tree) {
	t.Helper()
	if err := tr.Save(); err != nil {
		t.Fatal(err)
	}
}

func TestItAgreesWithAMap(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		store, model := &memory{data: map[uint64][]byte{}}, map[string]string{}
		keys, mostPages := 1+r.IntN(600), 0
		var tr Tree
		for round := range 120 {
			tr.Open(store)
			kept := maps.Clone(model)
			for range r.IntN(40) {
				key := fmt.Sprintf("%c%d", 'a'+r.IntN(3), r.IntN(keys))
				if r.IntN(120) < round {
					tr.Delete([]byte(key))
					delete(model, key)
				} else {
					model[key] = strings.Repeat("v", r.IntN(1<<r.IntN(15)))
					tr.Put([]byte(key), append([]byte{}, model[key]...))
				}
				switch r.IntN(30) {
				case 0:
					tr.Keep()
					kept = maps.Clone(model)
				case 1:
					tr.Undo()
					model = maps.Clone(kept)
				}
			}
			compare(t, &tr, model, fmt.Sprintf("%c%d", 'a'+r.IntN(3), r.IntN(keys)))
			save(t, &tr)
			mostPages = max(mostPages, len(store.data))
		}
		if keys > 50 && mostPages < 3 {
			t.Errorf("seed %d never had several pages", seed)
		}
		tr.Open(store)
		for key := range model {
			tr.Delete([]byte(key))
		}
		save(t, &tr)
		if len(store.data) > 0 {
			t.Fatalf("seed %d: an empty tree leaves %d values in its store", seed, len(store.data))
		}
	}
}

func compare(t *testing.T, tr *Tree, model map[string]string, probe string) {
	t.Helper()
	prefix := []byte(probe[:1])
	var got, want []string
	for e, ok := tr.First(prefix, prefix); ok; e, ok = tr.Next(prefix, e.Key) {
		got = append(got, string(e.Key))
		if string(e.Value) != model[string(e.Key)] || tr.Get(e.Key) == nil {
			t.Fatalf("%s has a wrong value", e.Key)
		}
	}
	before := ""
	for _, key := range slices.Sorted(maps.Keys(model)) {
		if key[0] == probe[0] {
			want = append(want, key)
			if key < probe {
				before = key
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got the keys %v, want %v", got, want)
	}
	if e, ok := tr.Last(prefix, []byte(probe)); ok != (before != "") || ok && string(e.Key) != before {
		t.Fatalf("the last before %s is %q, %v; want %q", probe, e.Key, ok, before)
	}
}

// grown returns a store with so many entries of 200 bytes, which have come 50 at a time.
func grown(t *testing.T, entries int64) *memory {
	store := &memory{data: map[uint64][]byte{}}
	var tr Tree
	for i := range entries {
		if i%50 == 0 {
			tr.Open(store)
		}
		tr.Put(codec.AppendOrdered(nil, i), bytes.Repeat([]byte{1}, 200))
		if i%50 == 49 {
			save(t, &tr)
		}
	}
	return store
}

func TestACallOnALargeTreeTouchesLittleOfIt(t *testing.T) {
	small, store := grown(t, 12_500), grown(t, 200_000)
	if len(store.data) > 5*len(small.data) {
		t.Errorf("every call reads the list of pages, and for 16 times the entries that has grown from %d to %d", len(small.data), len(store.data))
	}
	store.read, store.written = 0, 0
	var tr Tree
	tr.Open(store)
	tr.Put(codec.AppendOrdered(nil, int64(7)), []byte{2})
	save(t, &tr)
	if store.read > 64<<10 || store.written > pageSize {
		t.Errorf("one change in 42 MB read %d bytes and wrote %d", store.read, store.written)
	}
	tr.Open(store)
	count := 0
	for e, ok := tr.First(nil, nil); ok; e, ok = tr.Next(nil, e.Key) {
		count++
	}
	if held := len(slices.DeleteFunc(tr.pages, func(p page) bool { return !p.loaded })); count != 200_000 || held*pageSize > 2*mostLoaded {
		t.Errorf("a scan saw %d entries, and holds %d pages", count, held)
	}
}

func TestDamageIsAnErrorAndWritesNothing(t *testing.T) {
	for name, head := range map[string]string{"a cut entry": "\x01\x05ab", "an unknown kind": "\x09", "a missing page": "\x02\x01\x01\x00", "no page": "\x02\x01"} {
		store := &memory{data: map[uint64][]byte{0: []byte(head)}}
		var tr Tree
		tr.Open(store)
		tr.Put([]byte("k"), []byte("v"))
		if err := tr.Save(); !errors.Is(err, codec.ErrDamaged) || store.written > 0 {
			t.Errorf("%s: got %v, after writing %d bytes", name, err, store.written)
		}
	}
}

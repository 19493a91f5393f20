// Package tree keeps the state of one key of a composer's step: a sorted map from bytes
// to bytes, whose changes can be undone until they are saved.
//
// Beam's own kinds of state can neither undo a write nor read a range. So the map is kept in two of
// them. While it is small, which it nearly always is, all of it is in one value, the head. Beyond
// that its entries are in pages, and the head lists those. A call then costs the pages that it touches.
package tree

import (
	"bytes"
	"slices"
)

// Store is where one key's head and pages are. What it has none of is nil, and writing nil deletes.
type Store interface {
	Head() ([]byte, error)
	SetHead([]byte) error
	Page(id uint64) ([]byte, error)
	SetPage(id uint64, page []byte) error
}

// Entry is a key and its value, which is never nil. Neither may be changed.
type Entry struct{ Key, Value []byte }

// Tree is the map. After an error of its store it goes on with what it has, and Save returns the error.
type Tree struct {
	store Store
	// pages is in order and never empty. The first one's from is empty.
	pages  []page
	lastID uint64
	// listChanged is set if pages have come or gone.
	listChanged bool
	// loaded is about the size of the pages that have been read since some were last let go.
	loaded int
	undo   []Entry
	err    error
}

type page struct {
	id   uint64 // zero for the entries of the head
	from []byte // No key of the page is less, and every key of those before it is.

	entries       []Entry
	loaded, dirty bool
}

// mostLoaded bounds the unchanged pages that a scan keeps in memory.
const mostLoaded = 4 << 20

// Open makes t the map in store. It reuses t's memory.
func (t *Tree) Open(store Store) {
	var entries []Entry
	if len(t.pages) == 1 {
		entries = t.pages[0].entries
	}
	clear(entries)
	clear(t.pages)
	t.Keep()
	*t = Tree{store: store, pages: t.pages[:0], undo: t.undo}
	head, err := store.Head()
	t.Fail(err)
	t.parseHead(head, entries[:0])
}

// Fail keeps err for Save, unless it is nil or there is an earlier one.
func (t *Tree) Fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// at returns a page with its entries.
func (t *Tree) at(i int) *page {
	p := &t.pages[i]
	if p.loaded {
		return p
	}
	if t.loaded > mostLoaded {
		t.unload()
	}
	data, err := t.store.Page(p.id)
	t.Fail(err)
	p.entries, p.loaded = t.parsePage(data), true
	t.loaded += len(data)
	return p
}

func (t *Tree) unload() {
	for i := range t.pages {
		if p := &t.pages[i]; !p.dirty {
			p.entries, p.loaded = nil, false
		}
	}
	t.loaded = 0
}

// find returns the page that a key belongs in, and its place there.
func (t *Tree) find(key []byte) (i, j int, found bool) {
	i, found = slices.BinarySearchFunc(t.pages, key, func(p page, key []byte) int { return bytes.Compare(p.from, key) })
	if !found {
		i--
	}
	j, found = slices.BinarySearchFunc(t.at(i).entries, key, func(e Entry, key []byte) int { return bytes.Compare(e.Key, key) })
	return i, j, found
}

// Get returns a key's value, or nil.
func (t *Tree) Get(key []byte) []byte {
	if i, j, found := t.find(key); found {
		return t.pages[i].entries[j].Value
	}
	return nil
}

// First returns the first entry whose key has the prefix and is not less than from.
func (t *Tree) First(prefix, from []byte) (Entry, bool) {
	i, j, _ := t.find(from)
	for ; i < len(t.pages); i, j = i+1, 0 {
		if entries := t.at(i).entries; j < len(entries) {
			return entries[j], bytes.HasPrefix(entries[j].Key, prefix)
		}
	}
	return Entry{}, false
}

// Next returns the first entry whose key has the prefix and is greater than after.
func (t *Tree) Next(prefix, after []byte) (Entry, bool) {
	return t.First(prefix, append(slices.Clip(after), 0))
}

// Last returns the last entry whose key has the prefix and is less than before.
func (t *Tree) Last(prefix, before []byte) (Entry, bool) {
	i, j, _ := t.find(before)
	for j == 0 {
		if i == 0 {
			return Entry{}, false
		}
		i--
		j = len(t.at(i).entries)
	}
	e := t.pages[i].entries[j-1]
	return e, bytes.HasPrefix(e.Key, prefix)
}

// Put gives a key a value, and keeps both slices. A nil value deletes the key.
func (t *Tree) Put(key, value []byte) {
	if old := t.put(key, value); old != nil || value != nil {
		t.undo = append(t.undo, Entry{key, old})
	}
}

// Delete removes a key, if it is there.
func (t *Tree) Delete(key []byte) { t.Put(key, nil) }

func (t *Tree) put(key, value []byte) (old []byte) {
	i, j, found := t.find(key)
	p := &t.pages[i]
	switch {
	case found && value == nil:
		old = p.entries[j].Value
		p.entries = slices.Delete(p.entries, j, j+1)
	case found:
		old, p.entries[j].Value = p.entries[j].Value, value
	case value == nil:
		return nil
	default:
		p.entries = slices.Insert(p.entries, j, Entry{key, value})
	}
	p.dirty = true
	if len(p.entries) > mostEntries {
		t.split(i, len(p.entries)/2)
	}
	return old
}

// Keep puts the changes so far beyond the reach of Undo.
func (t *Tree) Keep() {
	clear(t.undo)
	t.undo = t.undo[:0]
}

// Undo takes back the changes since Open or Keep.
func (t *Tree) Undo() {
	for _, e := range slices.Backward(t.undo) {
		t.put(e.Key, e.Value)
	}
	t.Keep()
}

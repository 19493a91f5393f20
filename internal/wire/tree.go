package wire

import (
	"encoding/binary"
	"errors"
)

// A composer's step keeps a key's state as a sorted map, in two Beam states. Package compose/tree is what
// uses it. This is the same layout, for those that read or rewrite it without the Go SDK.

// The ids of the two states.
const (
	TreeHead  = "head"
	TreePages = "pages"
)

// The first byte of a head.
const (
	headOfEntries = 1
	headOfPages   = 2
)

const treePageSize = 8 << 10

// TreeEntry is one entry of such a map.
type TreeEntry struct{ Key, Value []byte }

// TreePageKey returns the state key of a page, given that of the head.
func TreePageKey(head CellKey, id uint64) []byte {
	head.State, head.HasEntry, head.Entry = TreePages, true, UserKey{Bytes: binary.AppendUvarint(nil, id)}
	return head.Append(nil)
}

// ParseTreeHead returns the entries of a small map, or the ids of a large one's pages.
func ParseTreeHead(head []byte) (entries []TreeEntry, pages []uint64, err error) {
	r := NewReader(head)
	switch r.Byte() {
	case headOfEntries:
		entries, err = ParseTreePage(r.Rest())
		return entries, nil, err
	case headOfPages:
		for r.Uvarint(); r.More(); r.Bytes() {
			pages = append(pages, r.Uvarint())
		}
		return nil, pages, r.damage("state")
	}
	return nil, nil, Damaged("state", errors.New("its head is of an unknown kind"))
}

// ParseTreePage reads a page.
func ParseTreePage(page []byte) (entries []TreeEntry, err error) {
	r := NewReader(page)
	for r.More() {
		e := TreeEntry{r.Bytes(), r.Bytes()}
		if len(e.Key) == 0 {
			r.fail()
		}
		entries = append(entries, e)
	}
	return entries, r.damage("state")
}

// BuildTree encodes sorted entries. The pages have the ids from 1 on, and the head of an empty map is nil.
func BuildTree(entries []TreeEntry) (head []byte, pages [][]byte) {
	var list, page []byte
	for i, e := range entries {
		if page == nil {
			list = AppendBytes(binary.AppendUvarint(list, uint64(len(pages)+1)), e.Key[:min(i, 1)*len(e.Key)])
		}
		if page = AppendBytes(AppendBytes(page, e.Key), e.Value); len(page) >= treePageSize || i == len(entries)-1 {
			pages, page = append(pages, page), nil
		}
	}
	switch len(pages) {
	case 0:
		return nil, nil
	case 1:
		return append([]byte{headOfEntries}, pages[0]...), nil
	}
	return append(binary.AppendUvarint([]byte{headOfPages}, uint64(len(pages))), list...), pages
}

// TreeContent is what an entry has of the user's values.
type TreeContent uint8

// The contents.
const (
	TreeNothing  TreeContent = iota
	TreeEnvelope             // of an element that waits, or of the one that has set a timer
	TreeRow                  // a table's
	TreeItem                 // of a keyed step's field
)

// These follow the time in the key of a keyed step's timer.
const (
	usersTimer  = 'u'
	expiryTimer = 'x'
)

func (e TreeEntry) isTimer(kind byte) bool {
	return (e.Key[0] == 'e' || e.Key[0] == 'p') && len(e.Key) > 1+timeSize && e.Key[1+timeSize] == kind
}

// IsVersion reports whether the entry is a lookup's row, or its deletion.
func (e TreeEntry) IsVersion() bool { return e.Key[0] == 'v' }

// Content says what the entry's value has from start on.
func (e TreeEntry) Content() (start int, content TreeContent) {
	const rowSide = 2
	switch first := e.Key[0]; {
	case first == 'l' || first == 'r':
		start, content = 1, TreeEnvelope
	case first == 'w' || e.isTimer(usersTimer):
		start, content = timeSize, TreeEnvelope
	case e.IsVersion() && len(e.Value) > 0 && e.Value[0] == rowSide:
		start, content = 1, TreeRow
	case first == 'c':
		start, content = timeSize, TreeItem
	}
	return min(start, len(e.Value)), content
}

// Field finds the name of a keyed step's field in the key of one of its items, or of the timer at which that expires.
func (e TreeEntry) Field() (before []byte, name string, after []byte, ok bool) {
	start := 0
	switch {
	case e.isTimer(expiryTimer):
		start = 2 + timeSize
	case e.Key[0] == 'n' && len(e.Key) > 1 && e.Key[1] == expiryTimer:
		start = 2
	}
	r := NewReader(e.Key[start:])
	if r.Byte() != 'c' {
		return nil, "", nil, false
	}
	name, after = string(r.Bytes()), r.Rest()
	return e.Key[:start+1], name, after, r.Err() == nil
}

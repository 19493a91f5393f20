package tree

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/compose/codec"
)

// The first byte of a head.
const (
	// headOfEntries is followed by all the entries, as a page has them: each key and each value after its length.
	headOfEntries = 1
	// headOfPages is followed by the last id that a page has had, and then each page's id and least key.
	headOfPages = 2
)

const (
	// pageSize is the size beyond which a page of several entries is split.
	pageSize = 8 << 10
	// sizePerPage lets the pages of a very large tree grow with their number. Each call reads their list, and
	// its cost then rises with the square root of the tree's size, where it would rise with the size.
	sizePerPage = 128
	// mostEntries keeps an insertion cheap in a call that makes very many.
	mostEntries = 1024
)

func (t *Tree) parseHead(head []byte, entries []Entry) {
	if len(head) == 0 || head[0] == headOfEntries {
		t.pages = append(t.pages, page{entries: t.appendEntries(entries, head[min(len(head), 1):]), loaded: true})
		return
	}
	r := codec.Reader{Rest: head[1:]}
	t.lastID = r.Uvarint()
	for len(r.Rest) > 0 {
		t.pages = append(t.pages, page{id: r.Uvarint(), from: r.Field()})
	}
	if head[0] != headOfPages || r.Err != nil || len(t.pages) == 0 || len(t.pages[0].from) > 0 {
		t.Fail(fmt.Errorf("%w, or a later release of Weir has written them", codec.ErrDamaged))
		t.pages = append(t.pages[:0], page{loaded: true})
	}
}

func (t *Tree) parsePage(data []byte) []Entry {
	if len(data) == 0 {
		t.Fail(fmt.Errorf("%w: a page is missing", codec.ErrDamaged))
	}
	return t.appendEntries(nil, data)
}

func (t *Tree) appendEntries(entries []Entry, data []byte) []Entry {
	r := codec.Reader{Rest: data}
	for len(r.Rest) > 0 {
		if e := (Entry{r.Field(), r.Field()}); r.Err == nil {
			entries = append(entries, e)
		}
	}
	t.Fail(r.Err)
	return entries
}

func sizeOf(entries []Entry) (size int) {
	for _, e := range entries {
		size += len(e.Key) + len(e.Value) + 2
	}
	return size
}

func encode(start []byte, entries []Entry) []byte {
	dst := append(make([]byte, 0, len(start)+sizeOf(entries)+len(entries)), start...)
	for _, e := range entries {
		dst = codec.AppendField(codec.AppendField(dst, e.Key), e.Value)
	}
	return dst
}

// split moves the entries of a page from the j-th on to a new one.
func (t *Tree) split(i, j int) {
	p := &t.pages[i]
	if p.id == 0 {
		t.lastID++
		p.id = t.lastID
	}
	// The shortest key that parts the two keeps the head small.
	last, next := p.entries[j-1].Key, p.entries[j].Key
	common := 0
	for common < len(last) && last[common] == next[common] {
		common++
	}
	t.lastID++
	added := page{id: t.lastID, from: next[:common+1], entries: slices.Clone(p.entries[j:]), loaded: true, dirty: true}
	clear(p.entries[j:])
	p.entries = p.entries[:j]
	t.pages, t.listChanged = slices.Insert(t.pages, i+1, added), true
}

// Save writes the changes to the store. The tree must be opened again before its next use.
func (t *Tree) Save() error {
	if t.err != nil {
		return t.err
	}
	for i := 0; i < len(t.pages); {
		if p := &t.pages[i]; p.dirty && len(p.entries) > 1 && sizeOf(p.entries) > max(pageSize, sizePerPage*len(t.pages)) {
			t.split(i, len(p.entries)/2)
		} else {
			i++
		}
	}
	if t.pages[0].id != 0 {
		t.savePages()
	}
	switch first := &t.pages[0]; {
	case t.err != nil:
	case first.id == 0 && first.dirty && len(first.entries) == 0:
		t.Fail(t.store.SetHead(nil))
	case first.id == 0 && first.dirty:
		t.Fail(t.store.SetHead(encode([]byte{headOfEntries}, first.entries)))
	case t.listChanged:
		head := binary.AppendUvarint([]byte{headOfPages}, t.lastID)
		for _, p := range t.pages {
			head = codec.AppendField(binary.AppendUvarint(head, p.id), p.from)
		}
		t.Fail(t.store.SetHead(head))
	}
	return t.err
}

// savePages writes the pages that have changed. It drops the empty ones, and moves a last one into the head.
func (t *Tree) savePages() {
	kept := t.pages[:0]
	for _, p := range t.pages {
		if p.dirty && len(p.entries) == 0 {
			t.Fail(t.store.SetPage(p.id, nil))
			t.listChanged = true
		} else {
			kept = append(kept, p)
		}
	}
	t.pages = kept
	switch len(kept) {
	case 0:
		t.pages = append(t.pages, page{loaded: true, dirty: true})
	case 1:
		only := t.at(0)
		t.Fail(t.store.SetPage(only.id, nil))
		only.id, only.dirty = 0, true
	default:
		kept[0].from = nil
		for _, p := range kept {
			if p.dirty {
				t.Fail(t.store.SetPage(p.id, encode(nil, p.entries)))
			}
		}
	}
}

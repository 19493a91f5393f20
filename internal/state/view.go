// Package state is a slot's memory: a write-back cache over a local store, which
// is itself a cache of the slot's changelog in Kafka.
//
// Writes stay in the View until their epoch has committed. An epoch that aborts
// is never undone: the View is thrown away, and a new one starts from the local
// store and the changelog's tail.
package state

import (
	"bytes"
	"iter"

	"github.com/tidwall/btree"

	"github.com/weirstream/weir/internal/wire"
)

// Entry is a key and its value. A nil value is a deletion.
type Entry struct {
	Key, Value []byte
}

// Uncommitted is the offset of a local store that holds writes which the changelog may never get.
const Uncommitted = -1

// Store is the local store of one slot.
type Store interface {
	// Get returns a copy of the key's value, or nil.
	Get(key []byte) ([]byte, error)
	// GetAll visits keys with what Get would return, in any order, until visit returns
	// false. A key that comes again before its visit is visited only once.
	GetAll(keys iter.Seq[[]byte], visit func(key, value []byte) bool) error
	// Scan visits the keys of an ordered space from lo up to, not including, hi until
	// visit returns false. The slices are valid only during the call.
	Scan(lo, hi []byte, visit func(key, value []byte) bool) error
	// All is Scan for every key, in any order.
	All(visit func(key, value []byte) bool) error
	// LeastKeys is a number of keys that the store has at least, which it knows without reading.
	LeastKeys() int
	// Write applies changes atomically, and records that the store now holds the changelog up to offset.
	Write(changes []Entry, offset int64) error
}

// cached is what the View knows of one key.
type cached struct {
	key   string
	value []byte // as the slot sees it
	// committed is the value that the store should get, while it is unsaved.
	committed []byte
	// unsaved is one more than its place among those that are committed and not yet in the store, or 0.
	unsaved int32

	changed  bool // in the open epoch
	inFlight bool // in the epoch that is being committed
	stored   bool // the store may have a value
	absent   bool // known to have no value in the changelog
}

// cachedOverhead is the memory that a cached key takes besides its bytes.
const cachedOverhead = 144

// View is one slot's state. It is not safe for concurrent use.
//
// Its methods return no errors, to keep operators readable. After the store has
// failed, reads come back empty; Err must be checked before any result is used.
type View struct {
	store Store
	log   func(key string, value []byte)
	err   error

	entries map[string]*cached
	// complete is set while entries has every key that has a value, so that the store need not be asked.
	complete bool
	ordered  btree.Map[string, *cached]
	large    map[string]int // the number of pieces of each large value

	changed      []*cached
	changedBytes int
	writeBack

	room     Room // nil if the view has its memory to itself
	reserved bool
}

// NewView opens a view of a store that holds the changelog up to offset. It
// caches about limit bytes, and hands every change to log for the changelog.
func NewView(store Store, offset int64, limit int, log func(key string, value []byte)) (*View, error) {
	v := &View{store: store, log: log, entries: map[string]*cached{}, large: map[string]int{}}
	v.offset, v.limit, v.trimAt = offset, limit, limit
	v.adopt()
	v.findLargeValues()
	return v, v.err
}

// Err returns the first failure of the local store.
func (v *View) Err() error { return v.err }

func (v *View) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// Get returns the key's value, or nil. The caller must not change it.
func (v *View) Get(key []byte) []byte {
	if v.isLarge(key) {
		return v.getLarge(key)
	}
	if e, ok := v.entries[string(key)]; ok {
		return e.value
	}
	if v.complete {
		return nil
	}
	value := v.read(key)
	v.keep(key, value)
	v.grow(0)
	return value
}

// keep caches what the store has for a key.
func (v *View) keep(key, value []byte) {
	e := v.add(key)
	e.value, e.absent, e.stored = value, value == nil, value != nil
	v.size += len(value)
}

// Cached reports whether every read is served from memory.
func (v *View) Cached() bool { return v.complete }

// Prefetch brings keys into the cache, more cheaply than a Get of each.
func (v *View) Prefetch(keys [][]byte) {
	if len(keys) == 0 || v.err != nil {
		return
	}
	// Making room now keeps the entries from being evicted before they are used.
	if v.size+2*len(keys)*cachedOverhead > v.trimAt {
		v.trim()
	}
	start := v.size
	missing := func(yield func([]byte) bool) {
		for _, key := range keys {
			if v.entries[string(key)] == nil && !yield(key) {
				return
			}
		}
	}
	v.fail(v.store.GetAll(missing, func(key, value []byte) bool {
		v.keep(key, value)
		return v.size-start < v.limit/4 // The values may be large.
	}))
}

// Peek is Get for a value that will not be needed again soon.
func (v *View) Peek(key []byte) []byte {
	if v.isLarge(key) {
		return v.getLarge(key)
	}
	if e, ok := v.entries[string(key)]; ok {
		return e.value
	}
	return v.read(key)
}

func (v *View) read(key []byte) []byte {
	if v.complete {
		return nil
	}
	value, err := v.store.Get(key)
	if err != nil {
		v.fail(err)
	}
	return value
}

// Put sets the key's value, which the caller must not change afterwards.
func (v *View) Put(key, value []byte) { v.put(key, value, false) }

// Insert is Put for a key that is known to have no value. If it is deleted
// within the epoch, the changelog never hears of it.
func (v *View) Insert(key, value []byte) { v.put(key, value, true) }

func (v *View) put(key, value []byte, isNew bool) {
	v.dropLarge(key)
	switch {
	case len(value) > LargeValue:
		v.putLarge(key, value)
		value = []byte{}
	case value == nil:
		value = []byte{}
	}
	v.set(key, value, isNew)
}

// Delete removes the key.
func (v *View) Delete(key []byte) {
	v.dropLarge(key)
	v.set(key, nil, false)
}

func (v *View) set(key, value []byte, isNew bool) {
	e, ok := v.entries[string(key)]
	if !ok {
		e = v.add(key)
		e.absent = isNew || v.complete
		e.stored = !e.absent
	}
	growth := len(value) - len(e.value)
	if e.changed {
		v.changedBytes += growth
	} else {
		e.changed = true
		v.changed = append(v.changed, e)
		v.changedBytes += len(key) + len(value) + cachedOverhead
	}
	e.value = value
	v.grow(growth)
}

func (v *View) add(key []byte) *cached {
	e := &cached{key: string(key)}
	v.entries[e.key] = e
	if wire.Ordered(key) {
		v.ordered.Set(e.key, e)
	}
	v.size += len(key) + cachedOverhead
	return e
}

func (v *View) drop(e *cached) {
	delete(v.entries, e.key)
	if wire.Ordered(e.key) {
		v.ordered.Delete(e.key)
	}
	v.size -= len(e.key) + len(e.value) + cachedOverhead
}

// adopt brings the whole store into the cache, if it is small.
func (v *View) adopt() {
	var missing []Entry
	room := min(v.limit/4, v.limit/2-v.size)
	// Finding that out by reading would hold up every start and stop of a large slot.
	if v.store.LeastKeys()-len(v.entries) > max(room, 0)/cachedOverhead {
		return
	}
	v.fail(v.store.All(func(key, value []byte) bool {
		if _, ok := v.entries[string(key)]; !ok {
			missing = append(missing, Entry{bytes.Clone(key), append([]byte{}, value...)})
			room -= len(key) + len(value) + cachedOverhead
		}
		return room >= 0
	}))
	if v.complete = room >= 0 && v.err == nil; !v.complete {
		return
	}
	for _, m := range missing {
		v.keep(m.Key, m.Value)
	}
}

// Changed is the memory that the open epoch's changes take.
func (v *View) Changed() int { return v.changedBytes }

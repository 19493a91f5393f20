// Package state is a slot's memory: a write-back cache over a local store, which
// is itself a cache of the slot's changelog in Kafka.
//
// Writes stay in the View until their epoch has committed. An epoch that aborts
// is never undone: the View is thrown away, and a new one starts from the local
// store and the changelog's tail.
package state

import (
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
	// Scan visits the keys from lo up to, not including, hi until visit returns
	// false. The slices are valid only during the call.
	Scan(lo, hi []byte, visit func(key, value []byte) bool) error
	// Write applies changes atomically, and records that the store now holds the changelog up to offset.
	Write(changes []Entry, offset int64) error
}

// cached is what the View knows of one key.
type cached struct {
	key   string
	value []byte // as the slot sees it
	// committed is the value that the store should get, while unsaved is set.
	committed []byte

	changed  bool // in the open epoch
	inFlight bool // in the epoch that is being committed
	unsaved  bool // committed, but not yet in the store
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
	ordered btree.Map[string, *cached]
	large   map[string]int // the number of pieces of each large value

	changed      []*cached
	changedBytes int
	writeBack
}

// NewView opens a view of a store that holds the changelog up to offset. It
// caches about limit bytes, and hands every change to log for the changelog.
func NewView(store Store, offset int64, limit int, log func(key string, value []byte)) (*View, error) {
	v := &View{store: store, log: log, entries: map[string]*cached{}, large: map[string]int{}}
	v.offset, v.limit, v.trimAt = offset, limit, limit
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
	value := v.read(key)
	e := v.add(key)
	e.value, e.absent = value, value == nil
	v.grow(len(value))
	return value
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
	case len(value) > largeValue:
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
		e.absent = isNew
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

// Changed is the memory that the open epoch's changes take.
func (v *View) Changed() int { return v.changedBytes }

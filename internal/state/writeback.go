package state

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/wire"
)

// spillFloor is the least that uncommitted changes may take before they are
// spilled, since a spill makes the next abort rebuild the whole store.
const spillFloor = 64 << 20

// writeBack follows changes from the open epoch through their commit into the store.
type writeBack struct {
	committing bool
	flight     []change
	unsaved    []*cached
	offset     int64 // of the changelog, after the last commit
	savedAt    int64
	// commitsUntilClean counts the commits that must succeed before all that was spilled is committed.
	commitsUntilClean int

	size, limit, trimAt int
}

type change struct {
	entry *cached
	value []byte
}

// Cut ends the open epoch and logs its changes. Committed must follow before the next Cut.
func (v *View) Cut() {
	for _, e := range v.changed {
		if v.logChange(e) {
			e.inFlight = true
			v.flight = append(v.flight, change{e, e.value})
		}
	}
	v.changed, v.changedBytes = truncate(v.changed), 0
	v.committing = true
}

func (v *View) logChange(e *cached) bool {
	e.changed = false
	if e.value == nil && e.absent {
		return false
	}
	e.absent = e.value == nil
	v.log(e.key, e.value)
	return true
}

// Committed says that the epoch last cut is in the changelog, which now ends at offset.
func (v *View) Committed(offset int64) {
	for _, c := range v.flight {
		e := c.entry
		e.inFlight, e.committed = false, c.value
		if !e.unsaved {
			e.unsaved = true
			v.unsaved = append(v.unsaved, e)
		}
	}
	v.flight, v.committing = truncate(v.flight), false
	v.offset = max(v.offset, offset)
	v.commitsUntilClean = max(v.commitsUntilClean-1, 0)
	if v.size > v.limit {
		v.trim()
	}
}

// Save writes what is committed to the store, so that a restart reads less of the changelog.
func (v *View) Save() {
	offset := v.offset
	if v.commitsUntilClean > 0 {
		offset = Uncommitted
	}
	if len(v.unsaved) == 0 && offset == v.savedAt {
		return
	}
	changes := make([]Entry, len(v.unsaved))
	for i, e := range v.unsaved {
		changes[i] = Entry{[]byte(e.key), e.committed}
		e.unsaved, e.committed = false, nil
	}
	v.unsaved = truncate(v.unsaved)
	v.write(changes, offset)
}

func (v *View) write(changes []Entry, offset int64) {
	if v.err != nil {
		return // An earlier batch is missing, so no later offset would be true.
	}
	// The store's memory table takes sorted keys much faster.
	slices.SortFunc(changes, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
	v.fail(v.store.Write(changes, offset))
	v.savedAt = offset
}

func (v *View) grow(bytes int) {
	if v.size += bytes; v.size > v.trimAt {
		v.trim()
	}
}

func (v *View) trim() {
	v.Save()
	for key, e := range v.entries {
		if v.size <= v.limit/2 {
			break
		}
		if !e.changed && !e.inFlight {
			delete(v.entries, key)
			if wire.Ordered(key) {
				v.ordered.Delete(key)
			}
			v.size -= len(key) + len(e.value) + cachedOverhead
		}
	}
	if v.size > max(2*v.limit, spillFloor) {
		v.spill()
	}
	v.trimAt = max(v.limit, v.size+v.limit/2)
}

// spill moves uncommitted changes out of memory, for the rare epoch that one
// call of user code makes huge. Until they commit, the store is marked as unusable.
func (v *View) spill() {
	var changes []Entry
	for key, e := range v.entries {
		if e.changed || e.inFlight {
			changes = append(changes, Entry{[]byte(key), e.value})
		}
	}
	for _, e := range v.changed {
		v.logChange(e)
	}
	v.write(changes, Uncommitted)

	v.commitsUntilClean = 1
	if v.committing {
		v.commitsUntilClean = 2
	}
	v.entries, v.changed, v.flight, v.size = map[string]*cached{}, nil, nil, 0
	v.ordered.Clear()
}

// truncate empties s for reuse, and lets go of what it pointed to.
func truncate[T any](s []T) []T {
	clear(s)
	return s[:0]
}

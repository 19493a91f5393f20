package state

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
		} else {
			v.forgetIfGone(e)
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
		if e.unsaved == 0 {
			v.unsaved = append(v.unsaved, e)
			e.unsaved = int32(len(v.unsaved))
		}
		v.forgetIfGone(e)
	}
	v.flight, v.committing = truncate(v.flight), false
	v.offset = max(v.offset, offset)
	v.commitsUntilClean = max(v.commitsUntilClean-1, 0)
	if v.size > v.limit {
		v.trim()
	}
}

// forgetIfGone drops a deleted key of which the store knows nothing. So state that lives briefly never reaches the disk.
func (v *View) forgetIfGone(e *cached) {
	if e.value != nil || e.stored || e.changed || e.inFlight {
		return
	}
	if e.unsaved != 0 {
		last := len(v.unsaved) - 1
		v.unsaved[e.unsaved-1], v.unsaved[last].unsaved = v.unsaved[last], e.unsaved
		v.unsaved[last], v.unsaved = nil, v.unsaved[:last]
	}
	v.drop(e)
}

// Save writes what is committed to the store, so that a restart reads less of the changelog.
func (v *View) Save() {
	v.save()
	if !v.complete && v.size < v.limit/2 {
		v.adopt()
	}
}

func (v *View) save() {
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
		e.unsaved, e.stored, e.committed = 0, e.committed != nil, nil
		v.forgetIfGone(e)
	}
	v.unsaved = truncate(v.unsaved)
	v.write(changes, offset)
}

func (v *View) write(changes []Entry, offset int64) {
	if v.err != nil {
		return // An earlier batch is missing, so no later offset would be true.
	}
	v.fail(v.store.Write(changes, offset))
	v.savedAt = offset
}

func (v *View) grow(bytes int) {
	v.size += bytes
	if v.size > v.trimAt {
		v.trim()
	}
}

func (v *View) trim() {
	v.save()
	for _, e := range v.entries {
		if v.size <= v.limit/2 {
			break
		}
		if !e.changed && !e.inFlight {
			v.drop(e)
			v.complete = false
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
	v.complete = false
}

// truncate empties s for reuse, and lets go of what it pointed to.
func truncate[T any](s []T) []T {
	clear(s)
	return s[:0]
}

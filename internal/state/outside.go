package state

// Written tells the view of an entry that went to the changelog outside of any epoch. A nil value is a deletion.
// It must come before the Committed of any later offset, or the store would pass that offset without the entry.
func (v *View) Written(key, value []byte) {
	e, ok := v.entries[string(key)]
	if !ok {
		e = v.add(key)
	}
	v.size += len(value) - len(e.value)
	e.value, e.committed, e.absent, e.stored = value, value, value == nil, true
	if e.unsaved == 0 {
		v.unsaved = append(v.unsaved, e)
		e.unsaved = int32(len(v.unsaved))
	}
}

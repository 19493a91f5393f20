package state

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Borrow is Slot for one who only follows the slot's changelog, and must not keep its owner waiting.
// It reports false while the slot has another store. Slot and Discard suspend the one that it returns.
// It calls closed when that is closed or suspended, by whomever. That function must not use the disk.
func (d *Disk) Borrow(slot int, closed func()) (*SlotStore, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inUse[slot] > 0 {
		return nil, false
	}
	d.lent[slot] = d.openSlot(slot)
	d.lent[slot].closed = closed
	return d.lent[slot], true
}

// lockWithout locks mu at a moment when none of the wanted slots is borrowed.
func (d *Disk) lockWithout(wanted func(slot int) bool) {
	for {
		d.mu.Lock()
		var borrowed *SlotStore
		for slot, store := range d.lent {
			if wanted(slot) {
				borrowed = store
			}
		}
		if borrowed == nil {
			return
		}
		d.mu.Unlock()
		borrowed.Suspend() // This waits for a write in progress, and takes mu.
	}
}

// Offsets returns, by slot, the offset that Load would return, for those that would not be emptied. It opens no store.
func (d *Disk) Offsets(log Changelog) (map[int]int64, error) {
	slots, err := d.Stored()
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil {
		return nil, errNoDatabase
	}
	offsets := map[int]int64{}
	for _, slot := range slots {
		stored, closer, err := d.db.Get(slotPrefix(slot))
		if errors.Is(err, pebble.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, d.readError(err)
		}
		if m, ok := parseMarker(stored, log); ok {
			offsets[slot] = m.offset
		}
		if err := closer.Close(); err != nil {
			return nil, d.readError(err)
		}
	}
	return offsets, nil
}

package state

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weirstream/weir/internal/wire"
)

// Stored lists the slots of which the directory has anything, from this run or an earlier one.
func (d *Disk) Stored() ([]int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil {
		return nil, errNoDatabase
	}
	var slots []int
	it, err := d.db.NewIter(nil)
	if err != nil {
		return nil, d.readError(err)
	}
	for ok := it.First(); ok; ok = it.SeekGE(slotPrefix(slots[len(slots)-1] + 1)) {
		slots = append(slots, int(binary.BigEndian.Uint32(it.Key())))
	}
	if err := it.Close(); err != nil {
		return nil, d.readError(err)
	}
	// A crash can leave a log whose marker was never flushed.
	logs, err := os.ReadDir(d.logs())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, d.readError(err)
	}
	for _, log := range logs {
		if slot, err := strconv.Atoi(log.Name()); err == nil {
			slots = append(slots, slot)
		}
	}
	slices.Sort(slots)
	return slices.Compact(slots), nil
}

// Remove frees the disk and the memory that a slot takes, unless its store is open. If
// the slot comes back, it is restored from the start of its changelog.
func (d *Disk) Remove(ctx context.Context, slot int) error {
	d.removing.Lock()
	defer d.removing.Unlock()
	db, err := d.forget(slot)
	if db != nil && err == nil {
		// Tables that are shared with other slots would keep its keys until those are written again.
		err = db.Compact(ctx, slotPrefix(slot), slotPrefix(slot+1), false)
	}
	if pebble.IsCorruptionError(err) {
		err = &DamageError{err}
	}
	if err = cmp.Or(d.failure(), err); err != nil {
		return fmt.Errorf("removing slot %d from the local store: %w", slot, err)
	}
	return nil
}

// forget deletes a slot's keys and its log, and returns the database if it has.
func (d *Disk) forget(slot int) (*pebble.DB, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil || d.inUse[slot] > 0 {
		return nil, nil
	}
	if log := d.suspended[slot]; log != nil {
		log.Close()
		delete(d.suspended, slot)
	}
	err := d.db.DeleteRange(slotPrefix(slot), wire.After(slotPrefix(slot)), pebble.NoSync)
	if err == nil {
		err = d.db.Flush() // A crash must bring back no marker that needs the log.
	}
	if err = cmp.Or(d.failure(), err); err != nil {
		return nil, err
	}
	return d.db, d.files.RemoveAll(d.logOf(slot))
}

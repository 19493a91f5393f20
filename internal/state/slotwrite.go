package state

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weirstream/weir/internal/wire"
)

// Write implements Store.
func (s *SlotStore) Write(changes []Entry, offset int64) error {
	return s.WriteAt(changes, nil, offset)
}

// WriteAt implements Store.
func (s *SlotStore) WriteAt(changes []Entry, places []Place, offset int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return ErrClosed
	}
	rest, err := s.writeLog(changes, places)
	if err != nil {
		return s.disk.readError(err)
	}
	if err := s.disk.failure(); err != nil {
		return err
	}
	err = s.writeDatabase(rest, offset)
	// A crash brings back the last marker that was flushed, which must not need the files that go.
	if err == nil && s.log.CanRelease() {
		if err = s.db.Flush(); err == nil {
			s.log.Release()
		}
	}
	if err != nil {
		return fmt.Errorf("writing the local store: %w", err)
	}
	return nil
}

// writeLog returns the changes that are left for the database.
func (s *SlotStore) writeLog(changes []Entry, places []Place) (rest []Entry, err error) {
	ordered := 0
	for _, c := range changes {
		if wire.Ordered(c.Key) {
			ordered++
		}
	}
	rest = make([]Entry, 0, ordered)
	for i, c := range changes {
		if wire.Ordered(c.Key) {
			rest = append(rest, c)
			continue
		}
		place := new(Place)
		if places != nil {
			place = &places[i]
		}
		switch had, has, err := s.log.Set(c.Key, c.Value, place); {
		case err != nil:
			return nil, err
		case !has && c.Value != nil:
			rest, s.overflowed = append(rest, c), true
		case !had && s.overflowed:
			rest = append(rest, Entry{Key: c.Key})
		}
	}
	return rest, s.log.Settle()
}

// inKeyOrder returns the places of changes, of which those of one key keep their order.
func inKeyOrder(changes []Entry) []uint32 {
	order := make([]uint32, len(changes))
	for i := range order {
		order[i] = uint32(i)
	}
	sortByKey(order, func(i uint32) []byte { return changes[i].Key })
	return order
}

// batchBytes keeps a large write from doubling its size in memory.
const batchBytes = 4 << 20

// writeDatabase puts a large write in several batches, between which the store is marked as unusable.
func (s *SlotStore) writeDatabase(changes []Entry, offset int64) (err error) {
	s.empty = s.empty && len(changes) == 0
	order := inKeyOrder(changes) // The memory table takes sorted keys much faster.
	s.disk.busy.note(s.prefix, changes, order)
	for done := false; !done && err == nil; {
		batch := s.db.NewBatch()
		for ; len(order) > 0 && batch.Len() < batchBytes && err == nil; order = order[1:] {
			if c := changes[order[0]]; c.Value == nil {
				err = batch.Delete(s.full(c.Key), nil)
			} else {
				err = batch.Set(s.full(c.Key), c.Value, nil)
			}
		}
		holds := int64(Uncommitted)
		if done = len(order) == 0; done {
			holds = offset
		}
		if err = errors.Join(err, batch.Set(s.prefix, s.marker(holds), nil)); err == nil {
			err = batch.Commit(pebble.NoSync)
		}
		err = errors.Join(err, batch.Close())
	}
	return err
}

package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weirstream/weir/internal/wire"
)

var errClosed = errors.New("the slot's local store is closed")

// SlotStore is one slot's part of a Disk. It implements Store.
type SlotStore struct {
	// mu lets Close cut off a slot that is still inside user code.
	mu        sync.Mutex
	db        *pebble.DB
	disk      *Disk
	prefix    []byte
	changelog [16]byte
	empty     bool
	key       []byte
}

// Changelog describes the partition that a slot's store is a cache of.
type Changelog struct {
	TopicID [16]byte
	End     int64
	// TombstoneLife is how long the broker keeps a deletion. An older store may have missed some.
	TombstoneLife time.Duration
}

// Slot opens a slot's store, and returns the offset from which the changelog
// must be applied to it. A store that is not a true prefix of the changelog is emptied.
func (d *Disk) Slot(slot int, log Changelog) (*SlotStore, int64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := &SlotStore{db: d.db, disk: d, prefix: binary.BigEndian.AppendUint32(nil, uint32(slot)), changelog: log.TopicID}
	stored, err := s.Get(nil)
	if err != nil {
		return nil, 0, err
	}
	r := wire.NewReader(stored)
	topicID, offset, written := r.Fixed(16), r.Varint(), time.UnixMilli(r.Varint())
	if r.Err() == nil && [16]byte(topicID) == log.TopicID &&
		offset != Uncommitted && offset <= log.End && time.Since(written) < log.TombstoneLife {
		return s, offset, nil
	}
	s.empty = true
	if err := d.db.DeleteRange(s.prefix, wire.After(s.prefix), pebble.NoSync); err != nil {
		return nil, 0, fmt.Errorf("emptying the local store: %w", err)
	}
	return s, 0, nil
}

// full returns the database's key for a slot's key. The empty key holds the changelog's offset.
func (s *SlotStore) full(key []byte) []byte {
	s.key = append(append(s.key[:0], s.prefix...), key...)
	return s.key
}

// Get implements Store.
func (s *SlotStore) Get(key []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return nil, errClosed
	}
	if s.empty {
		return nil, nil
	}
	value, closer, err := s.db.Get(s.full(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, s.disk.readError(err)
	}
	return append([]byte{}, value...), closer.Close()
}

// GetAll implements Store. One iterator that only moves on keeps its tables open, and its place in them.
func (s *SlotStore) GetAll(entries []Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return errClosed
	}
	it, err := s.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err == nil {
		for i := 0; i < len(entries) && it.Error() == nil; i++ {
			if entries[i].Value = nil; it.SeekPrefixGE(s.full(entries[i].Key)) {
				entries[i].Value = append([]byte{}, it.Value()...)
			}
		}
		err = it.Close()
	}
	if err != nil {
		return s.disk.readError(err)
	}
	return nil
}

// Scan implements Store.
func (s *SlotStore) Scan(lo, hi []byte, visit func(key, value []byte) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return errClosed
	}
	if s.empty {
		return nil
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: append([]byte{}, s.full(lo)...), UpperBound: s.full(hi)})
	if err == nil {
		for ok := it.First(); ok; {
			ok = visit(it.Key()[len(s.prefix):], it.Value()) && it.Next()
		}
		err = it.Close()
	}
	if err != nil {
		return s.disk.readError(err)
	}
	return nil
}

// batchBytes keeps a large write from doubling its size in memory.
const batchBytes = 4 << 20

// Write implements Store. A large write goes in several batches, between which the store is marked as unusable.
func (s *SlotStore) Write(changes []Entry, offset int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return errClosed
	}
	if err := s.disk.failure(); err != nil {
		return err
	}
	s.empty = s.empty && len(changes) == 0
	for done := false; !done; {
		batch := s.db.NewBatch()
		var err error
		for ; len(changes) > 0 && batch.Len() < batchBytes && err == nil; changes = changes[1:] {
			if c := changes[0]; c.Value == nil {
				err = batch.Delete(s.full(c.Key), nil)
			} else {
				err = batch.Set(s.full(c.Key), c.Value, nil)
			}
		}
		holds := int64(Uncommitted)
		if done = len(changes) == 0; done {
			holds = offset
		}
		marker := binary.AppendVarint(binary.AppendVarint(s.changelog[:], holds), time.Now().UnixMilli())
		if err = errors.Join(err, batch.Set(s.prefix, marker, nil)); err == nil {
			err = batch.Commit(pebble.NoSync)
		}
		if err = errors.Join(err, batch.Close()); err != nil {
			return fmt.Errorf("writing the local store: %w", err)
		}
	}
	return nil
}

// Close makes every later call fail. It may be called from any goroutine.
func (s *SlotStore) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.db = nil
}

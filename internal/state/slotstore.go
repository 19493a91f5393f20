package state

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weirstream/weir/internal/state/hashlog"
	"github.com/weirstream/weir/internal/wire"
)

// layoutVersion starts the marker. A store of another layout is rebuilt.
const layoutVersion = 1

// ErrClosed is the error of a store that has been closed or suspended.
var ErrClosed = errors.New("the slot's local store is closed")

// SlotStore is one slot's part of a Disk. It implements Store.
//
// A key is either in a log of the slot's own or in the database, which has those of ordered spaces
// and any for which the log had no room. A marker there says how much of that log and of the changelog the store holds.
type SlotStore struct {
	// mu lets Close cut off a slot that is still inside user code.
	mu        sync.Mutex
	db        *pebble.DB
	log       *hashlog.Log
	disk      *Disk
	slot      int
	prefix    []byte
	changelog [16]byte
	empty     bool // the database has no key of the slot
	// overflowed is set once the database has taken a key of a space that is not ordered.
	overflowed bool
	key        []byte
	// indexed is set if the log has been read through, by this store or by one that was suspended.
	indexed bool
	// closed is that of Borrow.
	closed func()
}

// Changelog describes the partition that a slot's store is a cache of.
type Changelog struct {
	TopicID [16]byte
	End     int64
	// TombstoneLife is how long the broker keeps a deletion. An older store may have missed some.
	TombstoneLife time.Duration
}

// Slot returns a slot's store, which must be loaded before any other use. Its last one must be closed, unless it is borrowed.
func (d *Disk) Slot(slot int) *SlotStore {
	d.lockWithout(func(lent int) bool { return lent == slot })
	defer d.mu.Unlock()
	return d.openSlot(slot)
}

func (d *Disk) openSlot(slot int) *SlotStore {
	s := &SlotStore{db: d.db, disk: d, slot: slot, prefix: slotPrefix(slot)}
	if s.log, s.indexed = d.suspended[slot]; !s.indexed {
		s.log = d.newLog(slot)
	}
	delete(d.suspended, slot)
	d.inUse[slot]++
	return s
}

func (d *Disk) newLog(slot int) *hashlog.Log {
	return hashlog.New(logFiles{d.files}, d.logOf(slot), d.LogOptions)
}

func slotPrefix(slot int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(slot)) }

// Load reads the store's log, and returns the offset from which the changelog must
// be applied to it. A store that is not a true prefix of the changelog is emptied.
func (s *SlotStore) Load(ctx context.Context, log Changelog) (offset int64, err error) {
	var extent hashlog.Extent
	done := false
	err = s.read(func() (err error) {
		if offset, extent, err = s.readMarker(log); err != nil {
			return err
		}
		// A write that failed half-way has left the log ahead of its marker.
		if done = s.indexed && !s.empty && s.log.Extent() == extent; done {
			return nil
		}
		if extent.End > extent.Start {
			s.disk.log.Debug("reading the local log", "slot", s.slot, "bytes", extent.End-extent.Start)
		}
		s.log.Close()
		s.log, s.indexed = s.disk.newLog(s.slot), false
		return s.log.Resume(extent)
	})
	// In parts, so that Close need not wait for all of it.
	for !done && err == nil {
		if err = ctx.Err(); err == nil {
			err = s.read(func() (err error) {
				done, err = s.log.Load(extent)
				s.indexed = done
				return err
			})
		}
	}
	return offset, err
}

func (s *SlotStore) readMarker(log Changelog) (int64, hashlog.Extent, error) {
	s.changelog = log.TopicID
	stored, err := s.fromDatabase(nil)
	if err != nil {
		return 0, hashlog.Extent{}, err
	}
	if m, ok := parseMarker(stored, log); ok {
		s.overflowed = m.overflowed
		return m.offset, m.extent, nil
	}
	s.empty, s.overflowed = true, false
	if err = s.db.DeleteRange(s.prefix, wire.After(s.prefix), pebble.NoSync); err == nil && stored != nil {
		err = s.db.Flush() // The log's files go next, and a crash must bring back no marker that needs them.
	}
	return 0, hashlog.Extent{}, err
}

type marker struct {
	offset     int64
	extent     hashlog.Extent
	overflowed bool
}

// parseMarker reports false unless the marker is that of a true prefix of the changelog.
func parseMarker(stored []byte, log Changelog) (marker, bool) {
	r := wire.NewReader(stored)
	version, topicID, offset, written := r.Byte(), r.Fixed(16), r.Varint(), time.UnixMilli(r.Varint())
	extent := hashlog.Extent{Start: r.Varint(), End: r.Varint(), Live: r.Varint(), Checksum: r.Uint32()}
	m := marker{offset: offset, extent: extent, overflowed: r.Bool()}
	return m, r.Err() == nil && version == layoutVersion && [16]byte(topicID) == log.TopicID &&
		offset != Uncommitted && offset <= log.End && time.Since(written) < log.TombstoneLife
}

func (s *SlotStore) marker(offset int64) []byte {
	b := append([]byte{layoutVersion}, s.changelog[:]...)
	extent := s.log.Extent()
	for _, n := range [...]int64{offset, time.Now().UnixMilli(), extent.Start, extent.End, extent.Live} {
		b = binary.AppendVarint(b, n)
	}
	return wire.AppendBool(binary.BigEndian.AppendUint32(b, extent.Checksum), s.overflowed)
}

// read calls f unless the store is closed, and explains its error.
func (s *SlotStore) read(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return ErrClosed
	}
	if err := f(); err != nil {
		return s.disk.readError(err)
	}
	return nil
}

// full returns the database's key for a slot's key. The empty key holds the marker.
func (s *SlotStore) full(key []byte) []byte {
	s.key = append(append(s.key[:0], s.prefix...), key...)
	return s.key
}

// Close makes every later call fail. It may be called from any goroutine.
func (s *SlotStore) Close() { s.close(false) }

// Suspend is Close for a slot that may well start again in this process, as after a failed commit.
// The log's index stays in memory, so that the slot's next store need not read the log through.
func (s *SlotStore) Suspend() { s.close(true) }

func (s *SlotStore) close(keepIndex bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log == nil {
		return
	}
	d := s.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inUse[s.slot]--
	if d.lent[s.slot] == s {
		delete(d.lent, s.slot)
		s.closed()
	}
	if keepIndex && s.indexed && s.db == d.db {
		d.suspended[s.slot] = s.log
	} else {
		s.log.Close()
	}
	s.db, s.log = nil, nil
}

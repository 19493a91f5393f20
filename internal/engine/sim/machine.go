package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/state/hashlog"
	"github.com/weirstream/weir/internal/wire"
)

// machine is a place where one slot runs, with the local store that it has there.
type machine interface {
	// open returns the store, and the offset from which a changelog that ends at end must be applied to it.
	open(ctx context.Context, end int64) (state.Store, int64, error)
	// borrow is open for a standby. Its store stays open until the next open, release or exit.
	borrow(ctx context.Context, end int64) (state.Store, int64, error)
	// persist starts moving what the store was given to the disk.
	persist() error
	// release ends the slot's use of the store, in a process that goes on.
	release()
	// exit ends the process. Unless that is clean, the latest writes may be lost.
	exit(clean bool) error
	// erase is exit for a process whose disk is lost with it.
	erase() error
}

// inMemory is a machine that is quick, and loses no write unless it loses all.
type inMemory struct{ store *state.Memory }

func (m *inMemory) open(context.Context, int64) (state.Store, int64, error) {
	if m.store == nil || m.store.Offset == state.Uncommitted {
		m.store = &state.Memory{}
	}
	return m.store, m.store.Offset, nil
}

func (m *inMemory) borrow(ctx context.Context, end int64) (state.Store, int64, error) {
	return m.open(ctx, end)
}

func (*inMemory) persist() error  { return nil }
func (*inMemory) release()        {}
func (*inMemory) exit(bool) error { return nil }

func (m *inMemory) erase() error {
	m.store = nil
	return nil
}

// onDisk is a machine with a real state directory.
type onDisk struct {
	dir  string
	logs hashlog.Options
	slot int

	disk  *state.Disk // nil while no process runs
	store *state.SlotStore
}

func (m *onDisk) open(ctx context.Context, end int64) (state.Store, int64, error) {
	return m.load(ctx, end, func() (*state.SlotStore, bool) { return m.disk.Slot(m.slot), true })
}

func (m *onDisk) borrow(ctx context.Context, end int64) (state.Store, int64, error) {
	m.release()
	return m.load(ctx, end, func() (*state.SlotStore, bool) { return m.disk.Borrow(m.slot, func() {}) })
}

func (m *onDisk) load(ctx context.Context, end int64, take func() (*state.SlotStore, bool)) (_ state.Store, offset int64, err error) {
	if m.disk == nil {
		if m.disk, err = state.OpenDisk(m.dir, quiet); err != nil {
			return nil, 0, err
		}
		m.disk.LogOptions = m.logs
	}
	var free bool
	if m.store, free = take(); !free {
		return nil, 0, errors.New("the slot's last store is still open")
	}
	offset, err = m.store.Load(ctx, state.Changelog{End: end, TombstoneLife: math.MaxInt64})
	return m.store, offset, err
}

func (m *onDisk) persist() error { return m.disk.Persist() }

func (m *onDisk) release() {
	if m.store != nil {
		m.store.Suspend()
		m.store = nil
	}
}

func (m *onDisk) exit(clean bool) error {
	m.release()
	disk := m.disk
	if disk == nil {
		return nil
	}
	m.disk = nil
	return disk.Close(clean)
}

func (m *onDisk) erase() error { return errors.Join(m.exit(false), os.RemoveAll(m.dir)) }

func newMachine(cfg *Config, slot int, name string) machine {
	if cfg.StateDir == "" {
		return &inMemory{}
	}
	return &onDisk{dir: filepath.Join(cfg.StateDir, fmt.Sprint(name, slot)), logs: cfg.LogOptions, slot: slot}
}

// checkStore fails unless a store that has been restored has exactly the given entries.
func checkStore(store state.Store, want map[string][]byte) error {
	var wrong error
	err := store.All(func(key, value []byte) bool {
		if wanted, ok := want[string(key)]; !ok || !bytes.Equal(value, wanted) {
			wrong = fmt.Errorf("the restored store has %.40q under %.80q, and the changelog has %.40q", value, key, wanted)
		}
		delete(want, string(key))
		return wrong == nil
	})
	delete(want, string(wire.DrainKey())) // A running slot passes the request's entry, and has its own only once it has read its inbox.
	if err == nil && wrong == nil && len(want) > 0 {
		wrong = fmt.Errorf("the restored store lacks %d entries of the changelog", len(want))
	}
	return errors.Join(err, wrong)
}

package engine_test

import (
	"bytes"
	"errors"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/state"
)

// rigState is what a rig has committed, as a migration reads and changes it. Its inbox is empty.
type rigState struct {
	r       *rig
	changes []state.Entry
	sent    int
}

func (s *rigState) Read(_ int, read func(migrate.Store) error) error { return read(&s.r.store) }
func (*rigState) Inbox(int, int64, func([]byte) error) error         { return nil }
func (s *rigState) InboxEnd(int) int64                               { return s.r.slot.Position() }
func (s *rigState) Send(int, []byte)                                 { s.sent++ }
func (*rigState) Err() error                                         { return nil }

func (s *rigState) Set(_ int, key, value []byte) {
	s.changes = append(s.changes, state.Entry{Key: bytes.Clone(key), Value: bytes.Clone(value)})
}

// survey requires that the slot does not open on its state, and returns the migration that it needs.
func (r *rig) survey() *migrate.Migration {
	r.t.Helper()
	stopped := r.slot
	if err := r.open(); !errors.Is(err, migrate.ErrNeeded) {
		r.t.Fatalf("opening the slot gave %v, want %v", err, migrate.ErrNeeded)
	}
	r.slot = stopped
	m, err := migrate.Survey(&rigState{r: r}, r.cfg.Slots, migrate.NewTarget(r.cfg.Plan, r.cfg.Slots), migrate.Orders{})
	must(r.t, err)
	return m
}

func (r *rig) migrate() {
	r.t.Helper()
	written := &rigState{r: r}
	must(r.t, r.survey().Write(migrate.Output{Writer: written, Scratch: &state.Memory{}}))
	if written.sent > 0 {
		r.t.Fatalf("the migration has sent %d records to an inbox that was empty", written.sent)
	}
	must(r.t, r.store.Write(written.changes, r.commits))
}

package process

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/state"
)

// slotsAtOnce is how many a stopped application restores together. Each has its index in memory.
const slotsAtOnce = 2

// aheadSource is a migrate.Source for a reader that takes the slots in their order. It restores the next ones meanwhile.
type aheadSource struct {
	*stoppedApp
	restores context.Context
	pending  map[int]chan restoredTo
}

type restoredTo struct {
	end int64
	err error
}

// readAhead returns the source, and the function that ends its restores. The slots that it has read can still be read afterwards.
func (a *stoppedApp) readAhead() (_ migrate.Source, stop func()) {
	ctx, cancel := context.WithCancel(a.ctx)
	s := &aheadSource{stoppedApp: a, restores: ctx, pending: map[int]chan restoredTo{}}
	return s, func() {
		cancel()
		for slot, result := range s.pending {
			<-result
			delete(s.pending, slot)
		}
	}
}

// Read implements migrate.Source.
func (s *aheadSource) Read(slot int, read func(migrate.Store) error) error {
	for next := slot; next < min(slot+slotsAtOnce, s.topics.Slots()); next++ {
		if _, restored := s.restored[next]; !restored && s.pending[next] == nil {
			s.pending[next] = s.start(next)
		}
	}
	if result := s.pending[slot]; result != nil {
		delete(s.pending, slot)
		r := <-result
		if r.err != nil {
			return r.err
		}
		s.restored[slot] = r.end
	}
	return s.stoppedApp.Read(slot, read)
}

func (s *aheadSource) start(slot int) chan restoredTo {
	result := make(chan restoredTo, 1)
	go func() {
		var r restoredTo
		r.err = guarded(fmt.Sprintf("the restore of slot %d", slot), func() (err error) {
			store := s.disk.Slot(slot)
			defer store.Suspend() // Its Read need not index it again.
			_, r.end, err = s.partitions(slot).restore(s.restores, func() (*state.SlotStore, error) { return store, nil }, func(done, total int64) {
				if s.restoring != nil {
					s.restoring(slot, done, total)
				}
			})
			return err
		})
		result <- r
	}()
	return result
}

package process

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/engine/migrate"
)

// slotsAtOnce is how many a stopped application restores together. Each has its index in memory.
const slotsAtOnce = 2

// aheadSource is a migrate.Source for a reader that takes the slots in their order. It restores or indexes the next ones meanwhile.
type aheadSource struct {
	*stoppedApp
	restores context.Context
	pending  map[int]chan restoredTo
}

type restoredTo struct {
	end int64
	err error
}

// readAhead returns the source, and the function that ends its restores.
func (a *stoppedApp) readAhead() (_ migrate.Source, stop func()) {
	ctx, cancel := context.WithCancel(a.ctx)
	s := &aheadSource{stoppedApp: a, restores: ctx, pending: map[int]chan restoredTo{}}
	return s, func() {
		cancel()
		s.keepOnly(0, 0)
	}
}

// keepOnly frees the indexes of the slots that were read ahead in vain.
func (s *aheadSource) keepOnly(first, end int) {
	for slot, result := range s.pending {
		if slot < first || slot >= end {
			<-result
			delete(s.pending, slot)
			s.disk.Slot(slot).Close()
		}
	}
}

// Read implements migrate.Source.
func (s *aheadSource) Read(slot int, read func(migrate.Store) error) error {
	s.keepOnly(slot, slot+slotsAtOnce)
	for next := slot; next < min(slot+slotsAtOnce, s.topics.Slots()); next++ {
		if s.pending[next] == nil {
			s.pending[next] = s.start(next)
		}
	}
	r := <-s.pending[slot]
	delete(s.pending, slot)
	if r.err != nil {
		return r.err
	}
	s.restored[slot] = r.end
	return s.stoppedApp.Read(slot, read)
}

func (s *aheadSource) start(slot int) chan restoredTo {
	result, load := make(chan restoredTo, 1), s.loader(slot)
	go func() {
		var r restoredTo
		r.err = guarded(fmt.Sprintf("the restore of slot %d", slot), func() (err error) {
			store := s.disk.Slot(slot)
			defer store.Suspend() // Its Read need not index it again.
			r.end, err = load(s.restores, store)
			return err
		})
		result <- r
	}()
	return result
}

package suspect

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Send starts to write an entry to a slot's changelog, outside of any transaction and behind all that it was given before.
// A nil value is a deletion. The channel gets the outcome.
type Send func(key string, value []byte) <-chan error

// record is a slot's wire.Deaths, in memory and in Kafka. It is safe for concurrent use.
type record struct {
	send Send

	mu     sync.Mutex
	deaths wire.Deaths
	// released is set once the slot has said that it has ended, after which it says of no call that it is in progress.
	released bool
	// unseen has what was sent since the slot's view last heard.
	unseen map[string][]byte
}

// update changes the record and starts to write it, behind any other entries. The result waits for the outcome.
func (r *record) update(change func(*wire.Deaths), others ...state.Entry) (wait func(context.Context) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.deaths)
	if r.released {
		r.deaths.Release()
	}
	var outcomes []<-chan error
	for _, e := range append(others, state.Entry{Key: []byte(wire.DeathsKey), Value: wire.EncodeDeathEntry(r.deaths)}) {
		r.unseen[string(e.Key)] = e.Value
		outcomes = append(outcomes, r.send(string(e.Key), e.Value))
	}
	return func(ctx context.Context) (err error) {
		for _, outcome := range outcomes {
			select {
			case failure := <-outcome:
				err = errors.Join(err, failure)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return err
	}
}

// edit changes the record, for the next update to write.
func (r *record) edit(change func(*wire.Deaths)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.deaths)
}

// accuses reports whether any call is accused, or is to be skipped.
func (r *record) accuses() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.deaths.Accused) > 0
}

// tell gives the slot's view what was sent.
func (r *record) tell(view *state.View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, value := range r.unseen {
		view.Written([]byte(key), value)
	}
	clear(r.unseen)
}

// storeElement returns the entries that make e the slot's stuck element, or remove that if e is nil, and their count.
func (r *record) storeElement(e *wire.StuckElement) (entries []state.Entry, parts int) {
	if e != nil {
		for part := range slices.Chunk(wire.EncodeDeathEntry(*e), wire.StuckPartSize) {
			entries = append(entries, state.Entry{Key: []byte(wire.StuckPartKey(len(entries))), Value: part})
		}
	}
	parts = len(entries)
	r.edit(func(d *wire.Deaths) {
		for len(entries) < d.StuckParts {
			entries = append(entries, state.Entry{Key: []byte(wire.StuckPartKey(len(entries)))})
		}
	})
	return entries, parts
}

// doing returns the change that sets what the owner is doing, which may be nothing.
func doing(group *wire.CallGroup, alone *wire.Accused, quiet uint64) func(*wire.Deaths) {
	return func(d *wire.Deaths) { d.Group, d.Alone, d.Quiet = group, alone, quiet }
}

package dofn

import (
	"context"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/guard"
)

// element is one that a [Pool] has taken and not yet ended.
type element struct {
	origin beam.X
	in     beam.T
	place  place
	input  Input

	// These belong to its call until that has returned.
	outcome guard.Outcome
	times   []beam.EventTime // of its outputs, if the step sets them

	returned, handedBack bool
}

// ahead is how many times its width a pool may run ahead of an element that has not returned, if it
// keeps the order. That bounds the memory. With less, the slowest of many calls would idle the others.
const ahead = 8

// flight is the elements that a [Pool] has in hand in one bundle. It decides when a call starts and when an element ends.
type flight struct {
	pool *Pool
	// bundle is Beam's context. The others are from lifetime.within.
	bundle, calls context.Context
	leave         func() bool

	size    int        // of a full call
	filling []*element // the next call's
	queue   []*element // all that have not ended, the oldest first; empty if the order is not kept
	// running has the first element of each call that has not returned, the oldest first.
	running []*element
}

func newFlight(ctx context.Context, pool *Pool) *flight {
	f := &flight{pool: pool, bundle: ctx, size: max(pool.blueprint.Batch, 1)}
	f.calls, f.leave = pool.lifetime.within(ctx)
	return f
}

// add takes an element. It returns once there is room for another, so a runner that then ends the bundle waits for no call that has yet to begin.
func (f *flight) add(e *element) error {
	pool := f.pool
	if !pool.Config.Concurrency.Unordered {
		f.queue = append(f.queue, e)
	}
	if outcome, overruled := pool.front.Overruled(); overruled {
		e.outcome = outcome
		return f.end([]*element{e})
	}
	if pool.runner.Watched() {
		return f.take(pool.lanes.callHere(f.calls, []*element{e}))
	}
	f.filling = append(f.filling, e)
	if len(f.filling) < f.size {
		return nil
	}
	f.start()
	most := pool.Config.Concurrency.Calls()
	return f.takeUntil(func() bool { return pool.lanes.busy < most && len(f.queue) < ahead*most*f.size })
}

// drain ends every element.
func (f *flight) drain() error {
	if len(f.filling) > 0 {
		f.start()
	}
	return f.takeUntil(func() bool { return f.pool.lanes.busy == 0 })
}

func (f *flight) start() {
	f.pool.lanes.start(f.calls, f.filling)
	f.running, f.filling = append(f.running, f.filling[0]), nil
}

// takeUntil takes the calls that have returned, and waits for more until done.
func (f *flight) takeUntil(done func() bool) error {
	lanes := &f.pool.lanes
	for len(lanes.returned) > 0 || !done() {
		f.pool.runner.Waiting(f.running[0].input)
		select {
		case c := <-lanes.returned:
			at := slices.Index(f.running, c.elements[0])
			f.running = slices.Delete(f.running, at, at+1)
			if err := f.take(c); err != nil {
				return err
			}
		case <-f.bundle.Done():
			return f.pool.Config.Named(f.bundle.Err())
		}
	}
	f.pool.runner.Waiting(Input{})
	return nil
}

func (f *flight) take(c *call) error {
	if err := f.pool.lanes.release(c); err != nil {
		return err
	}
	return f.end(c.elements)
}

// end takes elements that have their outcomes, and ends those whose turn it is.
func (f *flight) end(elements []*element) error {
	pool := f.pool
	for _, e := range elements {
		e.returned, e.handedBack = true, pool.front.TakesBack(f.bundle, e.input.Index, e.outcome)
		// A fatal error does not wait for its turn, which may never come.
		if pool.Config.Concurrency.Unordered && !e.handedBack || e.outcome.Fatal() {
			if err := pool.settle(f.bundle, e); err != nil {
				return err
			}
		}
	}
	for len(f.queue) > 0 && f.queue[0].returned {
		e := f.queue[0]
		f.queue[0], f.queue = nil, f.queue[1:]
		if e.handedBack {
			continue
		}
		if err := pool.settle(f.bundle, e); err != nil {
			return err
		}
	}
	return nil
}

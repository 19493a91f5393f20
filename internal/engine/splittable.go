package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// splittable is a stage that starts with a splittable DoFn. Its restrictions
// wait in state, ordered by when they are due, and each holds the watermark.
// One that outgrows the epoch is split, and its rest goes back in the queue.
type splittable struct {
	*stage
	queue  stored.Sweep
	holds  stored.Holds
	one    []byte
	parsed element.Windowed
	// In a drain, untruncated goes through the queue ahead of the work, for truncation.
	untruncated stored.Sweep
	truncation  inlineStage
	// These add up the sizes that the DoFn gives its restrictions, since the slot was opened.
	received, done float64
}

func newSplittable(s *stage) *splittable {
	view, keys := s.slot.State, wire.SpaceWork.Timeline(s.ID)
	return &splittable{
		stage: s, queue: stored.NewSweep(view, keys), holds: stored.NewHolds(view, s.ID),
		untruncated: stored.NewSweep(view, keys), truncation: inlineStage{slot: s.slot, stage: s.spec.Truncation},
	}
}

// receive queues a restriction for each window apart, because the Go SDK loses
// the other windows' share when it splits an element that has several.
func (op *splittable) receive(_ int, elem []byte) error {
	return eachWindow(op.Inputs[0].Windows, elem, &op.parsed, &op.one, func(_ window.Window, one []byte) error {
		op.enqueue(op.slot.now, wire.Restriction{Hold: op.parsed.Time, Element: one}, false)
		op.received += sizeOf(one)
		return nil
	})
}

func (op *splittable) enqueue(due window.Time, work wire.Restriction, truncated bool) {
	key := wire.RestrictionKey{Operator: op.ID, Due: min(due, window.MaxTime-1), ID: op.slot.ids.Next(), Truncated: truncated}
	op.slot.State.Insert(key.Append(nil), work.Append(nil))
	op.holds.Add(work.Hold, key.ID)
	op.queue.Note(key.Due)
	if !truncated {
		op.untruncated.Note(key.Due)
	}
}

// read takes an entry of the queue apart, and checks it before the SDK gets it.
func (op *splittable) read(e state.Entry) (_ wire.RestrictionKey, work wire.Restriction, err error) {
	key, keyErr := wire.ParseRestrictionKey(e.Key)
	work, err = wire.ParseRestriction(e.Value)
	switch {
	case keyErr != nil || err != nil:
		err = cmp.Or(keyErr, err)
	case key.ID > op.slot.ids.Last:
		err = wire.Damaged("restriction", wire.ErrTruncated)
	case op.Inputs[0].Windows.ParseWhole(work.Element, op.Inputs[0].Coder, &op.parsed) != nil:
		err = wire.Damaged("restriction", element.ErrMalformed)
	}
	return key, work, err
}

func (op *splittable) advance(watermark.Mark) (window.Time, error) {
	s := op.slot
	op.spent = 0 // It works only here, so this is its whole share of the round.
	if s.draining {
		if err := op.truncateAll(); err != nil || op.untruncated.Next() != stored.Never {
			return op.holds.Earliest(), err
		}
	}
	if s.Paused() {
		return op.holds.Earliest(), nil
	}
	// What is queued from here on waits for the next advance, so that no restriction starves another.
	lastID, enough, interrupted := s.ids.Last, s.budget(), false
	err := s.sweep(&op.queue, s.now, func(e state.Entry) (bool, error) {
		key, work, err := op.read(e)
		if err != nil || key.ID > lastID || interrupted || op.tired() {
			return false, err
		}
		s.State.Delete(e.Key)
		op.holds.Release(work.Hold, key.ID)
		interrupted, err = op.run(work.Element, work.Hold, enough)
		return true, err
	})
	return op.holds.Earliest(), err
}

// workPerResume is how many times as long as it took to give its first output a bounded DoFn may go on.
// Some reread a whole file to resume.
const workPerResume = 10

// run gives a restriction a bundle of its own. With more elements, a
// rounding error can make the Go SDK report a split before the one it is processing.
func (op *splittable) run(elem []byte, hold window.Time, spent func() bool) (interrupted bool, err error) {
	b := &bundle.Bundle{Data: elem, Count: 1, Enough: spent}
	if op.spec.Unbounded {
		b.TimeLimit = op.slot.cfg.SplitInterval
	} else {
		p := &op.slot.pace
		overdue := p.deadline(func(resuming time.Duration) time.Duration { return max(p.slice, workPerResume*resuming) })
		b.Enough = func() bool { return spent() || overdue() }
	}
	result, err := op.process(b)
	if err == nil {
		err = op.drain() // The size of a restriction says nothing of what it gives.
	}
	op.done += sizeOf(elem)
	for _, rest := range result.Residuals {
		op.done -= sizeOf(rest.Element)
		// Rounding up keeps a DoFn that waits for a time from waking just before it.
		delay := window.Time((max(rest.Delay, 0) + time.Millisecond - 1) / time.Millisecond)
		op.enqueue(op.slot.now.Add(delay), wire.Restriction{Hold: max(hold, rest.Watermark), Element: rest.Element}, op.slot.draining)
	}
	return result.Interrupted, err
}

// sizeOf reads the number that ends a sized restriction. It is the user's, and may be anything.
func sizeOf(elem []byte) float64 {
	if size := element.LastDouble(elem); size > 0 && size < 1e30 {
		return size
	}
	return 0
}

func (op *splittable) describe(p *wire.Progress) {
	p.Done, p.Total = min(max(op.done, 0), op.received), op.received
}

func (op *splittable) close(ctx context.Context) error {
	return errors.Join(op.stage.close(ctx), op.truncation.close(ctx))
}

func (op *splittable) wakeAt() window.Time {
	if op.slot.Paused() {
		return window.MaxTime
	}
	return op.queue.Next()
}

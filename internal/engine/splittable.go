package engine

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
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
	queue  sweep
	holds  holds
	one    []byte
	parsed element.Windowed
	// These add up the sizes that the DoFn gives its restrictions, since the slot was opened.
	received, done float64
}

func newSplittable(s *stage) *splittable {
	return &splittable{stage: s, queue: newSweep(s.slot, wire.SpaceWork.Prefix(s.ID)), holds: newHolds(s.node)}
}

// receive queues a restriction for each window apart, because the Go SDK loses
// the other windows' share when it splits an element that has several.
func (op *splittable) receive(_ int, elem []byte) error {
	return eachWindow(op.Inputs[0].Windows, elem, &op.parsed, &op.one, func(_ window.Window, one []byte) error {
		op.enqueue(op.slot.now, op.parsed.Time, one)
		op.received += sizeOf(one)
		return nil
	})
}

func (op *splittable) enqueue(due, hold window.Time, elem []byte) {
	id, due := op.slot.newID(), min(due, window.MaxTime-1)
	key := binary.BigEndian.AppendUint64(wire.AppendTime(op.queue.prefix, due), id)
	op.slot.State.Insert(key, append(wire.AppendTime(nil, hold), elem...))
	op.holds.add(hold, id)
	op.queue.note(due)
}

func (op *splittable) advance(watermark.Mark) (window.Time, error) {
	s := op.slot
	if s.Paused() {
		return op.holds.earliest(), nil
	}
	// What is queued from here on waits for the next advance, so that no restriction starves another.
	lastID, enough, interrupted := s.lastID, s.allowance(), false
	err := op.queue.run(s.now, func(key wire.Reader, e state.Entry) (_ bool, err error) {
		value := wire.NewReader(e.Value)
		_, id, hold, elem := key.Time(), key.Uint64(), value.Time(), value.Rest()
		switch {
		case key.Err() != nil || value.Err() != nil || id > s.lastID:
			return false, damaged("restriction", wire.ErrTruncated)
		case op.Inputs[0].Windows.ParseWhole(elem, op.Inputs[0].Coder, &op.parsed) != nil:
			return false, damaged("restriction", element.ErrMalformed)
		case id > lastID || interrupted:
			return false, nil
		}
		s.State.Delete(e.Key)
		op.holds.release(hold, id)
		interrupted, err = op.process(elem, hold, enough)
		return true, err
	})
	return op.holds.earliest(), err
}

// process gives a restriction a bundle of its own. With more elements, a
// rounding error can make the Go SDK report a split before the one it is processing.
func (op *splittable) process(elem []byte, hold window.Time, enough func() bool) (interrupted bool, err error) {
	b := &bundle.Bundle{Data: elem, Count: 1, Enough: enough}
	if op.spec.Unbounded {
		b.TimeLimit = op.slot.SplitInterval
	}
	result, err := op.run(b)
	op.done += sizeOf(elem)
	for _, rest := range result.Residuals {
		op.done -= sizeOf(rest.Element)
		// Rounding up keeps a DoFn that waits for a time from waking just before it.
		delay := window.Time((max(rest.Delay, 0) + time.Millisecond - 1) / time.Millisecond)
		op.enqueue(op.slot.now.Add(delay), max(hold, rest.Watermark), rest.Element)
	}
	return result.Interrupted, err
}

// sizeOf reads the number that ends a sized restriction. It is the user's, and may be anything.
func sizeOf(elem []byte) float64 {
	if len(elem) >= 8 {
		if size := math.Float64frombits(binary.BigEndian.Uint64(elem[len(elem)-8:])); size > 0 && size < 1e30 {
			return size
		}
	}
	return 0
}

func (op *splittable) describe(p *Progress) {
	p.Done, p.Total = min(max(op.done, 0), op.received), op.received
}

func (op *splittable) wakeAt() window.Time {
	if op.slot.Paused() {
		return window.MaxTime
	}
	return op.queue.next
}

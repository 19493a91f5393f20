package engine

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/bundle"
	"github.com/weirstream/weir/internal/element"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/watermark"
	"github.com/weirstream/weir/internal/window"
	"github.com/weirstream/weir/internal/wire"
)

// splittable is a stage that starts with a splittable DoFn. Its restrictions
// wait in state, ordered by when they are due, and each holds the watermark.
// One that outgrows the epoch is split, and its rest goes back in the queue.
type splittable struct {
	*stage
	prefix []byte
	holds  holds
	// nextDue is never after the time at which the first restriction is due.
	nextDue window.Time
	parsed  element.Windowed
}

func newSplittable(s *stage) *splittable {
	return &splittable{stage: s, prefix: wire.SpaceWork.Prefix(s.ID), holds: newHolds(s.node), nextDue: window.MinTime}
}

// receive queues a restriction for each window apart, because the Go SDK loses
// the other windows' share when it splits an element that has several.
func (op *splittable) receive(_ int, elem []byte) error {
	e := &op.parsed
	if err := op.Inputs[0].Windows.Parse(elem, e); err != nil {
		return err
	}
	for _, w := range e.Windows {
		op.enqueue(op.slot.now, e.Time, append(op.Inputs[0].Windows.AppendHeader(nil, e.Time, w, e.Pane), e.Body...))
	}
	return nil
}

func (op *splittable) enqueue(due, hold window.Time, elem []byte) {
	id := op.slot.newID()
	key := binary.BigEndian.AppendUint64(wire.AppendTime(op.prefix, due), id)
	op.slot.State.Insert(key, append(wire.AppendTime(nil, hold), elem...))
	op.holds.add(hold, id)
	op.nextDue = min(op.nextDue, due)
}

func (op *splittable) advance(watermark.Mark) (hold window.Time, err error) {
	s := op.slot
	if op.nextDue > s.now || s.Paused() {
		return op.holds.earliest(), nil
	}
	// What is queued from here on waits for the next advance, so that no restriction starves another.
	from, lastID, enough := wire.AppendTime(op.prefix, op.nextDue), s.lastID, s.allowance()
	op.nextDue = window.MaxTime
	s.State.Each(from, wire.After(op.prefix), func(e state.Entry) bool {
		key, value := wire.NewReader(e.Key[wire.PrefixSize:]), wire.NewReader(e.Value)
		due, id, hold, elem := key.Time(), key.Uint64(), value.Time(), value.Rest()
		switch {
		case key.Err() != nil || value.Err() != nil:
			err = damaged("restriction", wire.ErrTruncated)
		case due > s.now || id > lastID || enough():
			op.nextDue = min(op.nextDue, due)
			return false
		default:
			s.State.Delete(e.Key)
			op.holds.release(hold, id)
			err = op.process(elem, enough)
		}
		return err == nil
	})
	return op.holds.earliest(), err
}

// process gives a restriction a bundle of its own. With more elements, a
// rounding error can make the Go SDK report a split before the one it is processing.
func (op *splittable) process(elem []byte, enough func() bool) error {
	result, err := op.run(&bundle.Bundle{Data: elem, Count: 1, Enough: enough})
	if err != nil {
		return err
	}
	for _, rest := range result.Residuals {
		if err := op.Inputs[0].Windows.Parse(rest.Element, &op.parsed); err != nil {
			return err
		}
		// Without an estimate the DoFn may still emit at its element's time.
		hold := rest.Watermark
		if hold == window.MinTime {
			hold = op.parsed.Time
		}
		op.enqueue(op.slot.now.Add(window.Time(rest.Delay.Milliseconds())), hold, rest.Element)
	}
	return nil
}

func (op *splittable) wakeAt() window.Time {
	if op.slot.Paused() {
		return window.MaxTime
	}
	return op.nextDue
}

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

// restriction is an element with its share of the work.
type restriction struct {
	key  []byte
	id   uint64
	hold window.Time
	elem []byte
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

func (op *splittable) advance(watermark.Mark) (window.Time, error) {
	s := op.slot
	for enough := s.allowance(); op.nextDue <= s.now && !s.Paused(); {
		if enough() {
			s.again = true
			break
		}
		due, err := op.due()
		if err != nil {
			return 0, err
		}
		if len(due) == 0 {
			break
		}
		if err := op.process(due, enough); err != nil {
			return 0, err
		}
	}
	return op.holds.earliest(), nil
}

// due returns the first restrictions whose time has come.
func (op *splittable) due() ([]restriction, error) {
	page := op.slot.State.Scan(wire.AppendTime(op.prefix, op.nextDue), wire.After(op.prefix), min(op.slot.BundleSize, 256))
	op.nextDue = window.MaxTime
	var due []restriction
	for _, e := range page {
		r, at, err := parseRestriction(e)
		if err != nil {
			return nil, err
		}
		if op.nextDue = min(op.nextDue, at); at > op.slot.now {
			break
		}
		due = append(due, r)
	}
	return due, nil
}

func parseRestriction(e state.Entry) (restriction, window.Time, error) {
	key, value := wire.NewReader(e.Key[wire.PrefixSize:]), wire.NewReader(e.Value)
	due := key.Time()
	r := restriction{key: e.Key, id: key.Uint64(), hold: value.Time(), elem: value.Rest()}
	if key.Err() != nil || value.Err() != nil {
		return r, 0, damaged("restriction", wire.ErrTruncated)
	}
	return r, due, nil
}

func (op *splittable) process(due []restriction, enough func() bool) error {
	b := &bundle.Bundle{Count: len(due), Enough: enough}
	for _, r := range due {
		b.Data = append(b.Data, r.elem...)
	}
	result, err := op.run(b)
	if err != nil {
		return err
	}
	for _, r := range due[:result.Taken] {
		op.slot.State.Delete(r.key)
		op.holds.release(r.hold, r.id)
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

package engine

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// timers is a step's user timers. Each is stored twice: in a queue by its time,
// and under its key, window, family and tag, which leads to its place in the queue.
type timers struct {
	*stateful
	prefix            []byte
	event, processing sweep
	holds             holds
	key               []byte
}

func newTimers(op *stateful) *timers {
	queue := wire.SpaceTimer.Prefix(op.ID)
	return &timers{
		stateful: op, prefix: wire.SpaceTimerName.Prefix(op.ID), holds: newHolds(op.node),
		event: newSweep(op.slot, append(queue, 'e')), processing: newSweep(op.slot, append(queue, 'p')),
	}
}

func (ts *timers) name(family string, t element.Timer) []byte {
	ts.key = wire.AppendUserKey(wire.AppendWindow(append(ts.key[:0], ts.prefix...), t.Window), t.Key)
	ts.key = wire.AppendUserKey(wire.AppendBytes(ts.key, family), t.Tag)
	return ts.key
}

func (ts *timers) queue(family string) *sweep {
	if ts.spec.Keyed.Families[family] {
		return &ts.processing
	}
	return &ts.event
}

// due is when a timer fires: once the clock has reached its time, or the watermark has passed it.
func (ts *timers) due(family string, t element.Timer) window.Time {
	if ts.spec.Keyed.Families[family] {
		return min(t.Fire, window.MaxTime-1)
	}
	return t.Fire.Add(1)
}

// holdOf is the hold that a timer needs of its own. The queue of event-time timers is one by itself.
func (ts *timers) holdOf(family string, t element.Timer) window.Time {
	switch inProcessingTime := ts.spec.Keyed.Families[family]; {
	case !inProcessingTime && t.Hold >= t.Fire:
		return watermark.NoHold
	case inProcessingTime && t.Hold < window.MaxTime:
		// By default the hold is the wall clock, which may be far beyond the window.
		return min(t.Hold, t.Window.Last())
	case inProcessingTime:
		return window.MaxTime - 1 // It holds nothing but the job's end.
	}
	return t.Hold
}

func (ts *timers) set(family string, encoded []byte) error {
	t, err := ts.Inputs[0].Windows.ParseTimer(ts.spec.Keyed.TimerKey, encoded)
	if err != nil {
		return ts.wrap(err)
	}
	s, name := ts.slot, ts.name(family, t)
	value := append(wire.AppendBytes(nil, family), encoded...)
	if place := s.State.Get(name); place != nil {
		old := state.Entry{Key: append(ts.queue(family).prefix, place...)}
		if old.Value = s.State.Get(old.Key); bytes.Equal(old.Value, value) {
			return nil
		}
		if _, _, err := ts.take(old); err != nil {
			return ts.wrap(err)
		}
	}
	if t.Clear {
		return nil
	}
	expiry, inProcessingTime := ts.strategy.Expiry(t.Window), ts.spec.Keyed.Families[family]
	if inProcessingTime && t.Window != window.Global && ts.in() > expiry || !inProcessingTime && t.Fire > expiry {
		ts.late.drop(t.Window, 1)
		return nil
	}

	id, due, queue := s.newID(), ts.due(family, t), ts.queue(family)
	place := binary.BigEndian.AppendUint64(wire.AppendTime(nil, due), id)
	s.State.Put(ts.name(family, t), place)
	s.State.Insert(append(queue.prefix, place...), value)
	queue.note(due)
	if hold := ts.holdOf(family, t); hold != watermark.NoHold {
		ts.holds.add(hold, id)
	}
	return nil
}

func (ts *timers) parse(e state.Entry) (bundle.Timer, element.Timer, error) {
	r := wire.NewReader(e.Value)
	encoded := bundle.Timer{Family: string(r.Bytes()), Data: r.Rest()}
	t, err := ts.Inputs[0].Windows.ParseTimer(ts.spec.Keyed.TimerKey, encoded.Data)
	if err != nil {
		return encoded, t, damaged("timer", err)
	}
	return encoded, t, nil
}

// take removes a timer, given its entry in a queue.
func (ts *timers) take(e state.Entry) (bundle.Timer, element.Timer, error) {
	encoded, t, err := ts.parse(e)
	if err != nil {
		return encoded, t, err
	}
	ts.slot.State.Delete(e.Key)
	ts.slot.State.Delete(ts.name(encoded.Family, t))
	if hold := ts.holdOf(encoded.Family, t); hold != watermark.NoHold {
		ts.holds.release(hold, binary.BigEndian.Uint64(e.Key[len(e.Key)-8:]))
	}
	return encoded, t, nil
}

// paused reports whether processing-time timers must wait. One that sets itself again
// is a source like any other. Under a TestStream, waiting would look like being at rest.
func (ts *timers) paused() bool { return ts.slot.Paused() && ts.slot.script == nil }

// maxTimerBundles ends a round in which timers keep setting others that are due, and so change little state.
const maxTimerBundles = 1000

func (ts *timers) fire(in window.Time) error {
	enough := ts.slot.allowance()
	for _, q := range [...]struct {
		*sweep
		through window.Time
	}{{&ts.event, in}, {&ts.processing, ts.slot.now}} {
		if q.sweep == &ts.processing && ts.paused() {
			continue
		}
		for bundles := 0; q.next <= q.through; bundles++ {
			if bundles > 0 && enough() || bundles == maxTimerBundles {
				ts.slot.again = true
				break
			}
			if err := ts.fireBundle(q.sweep, q.through); err != nil {
				return err
			}
		}
	}
	// A processing-time timer may have set an event-time one that is already due.
	ts.slot.again = ts.slot.again || ts.event.next <= in
	return nil
}

// fireBundle fires due timers, at most one for each key. The SDK reports the
// timers that they set only at the bundle's end, and those may be the next in order.
func (ts *timers) fireBundle(queue *sweep, through window.Time) error {
	b, keys, size := &bundle.Bundle{}, map[string]bool{}, 0
	err := queue.run(through, func(_ wire.Reader, e state.Entry) (bool, error) {
		_, t, err := ts.parse(e)
		if err != nil || keys[string(t.Key)] || len(b.Timers) >= ts.slot.BundleSize || size >= bundleBytes {
			return false, err
		}
		encoded, _, err := ts.take(e)
		if t.Window.End <= ts.expiredEnd || queue == &ts.processing && ts.toldOfExpiry(t.Window) {
			ts.late.drop(t.Window, 1)
		} else {
			keys[string(t.Key)], b.Timers, size = true, append(b.Timers, encoded), size+len(e.Value)
		}
		return true, err
	})
	if err == nil && len(b.Timers) > 0 {
		_, err = ts.run(b)
	}
	return err
}

// toldOfExpiry reports whether the DoFn's OnWindowExpiration is due or done, after which it expects no call for the window.
func (ts *timers) toldOfExpiry(w window.Window) bool {
	return ts.spec.Keyed.OnExpiry != "" && ts.in() > ts.strategy.Expiry(w)
}

func (ts *timers) hold() window.Time { return min(ts.holds.earliest(), ts.event.next-1) }

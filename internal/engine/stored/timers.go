package stored

import (
	"bytes"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Timers is a step's user timers. Each is stored twice: in a queue by its time,
// and under its key, window, family and tag, which leads to its place in the queue.
// The alarm of a composer's step is only in the queue; see MoveAlarm.
type Timers struct {
	// Event and Processing are the queues. Read takes their entries.
	Event, Processing Sweep

	state      *state.View
	ids        *IDs
	operator   uint32
	windows    element.WindowCoder
	keyCoder   *element.Coder
	families   map[string]bool
	holds      Holds
	key, value []byte
}

// NewTimers opens an operator's timers. families says of each family whether it is in processing time.
func NewTimers(view *state.View, ids *IDs, operator uint32, windows element.WindowCoder, key *element.Coder, families map[string]bool) *Timers {
	return &Timers{
		Event: NewSweep(view, wire.EventTime.Timeline(operator)), Processing: NewSweep(view, wire.ProcessingTime.Timeline(operator)),
		state: view, ids: ids, operator: operator, windows: windows, keyCoder: key, families: families, holds: NewHolds(view, operator),
	}
}

// Timer is a timer or a change to one, taken apart.
type Timer struct {
	element.Timer
	Encoded wire.Timer
	Domain  wire.TimeDomain

	// These are set if it was read from a queue.
	stateKey []byte
	id       uint64
	isAlarm  bool
}

// ID orders the timers of a slot by when they were set. It is known only of one that was read from a queue.
func (t *Timer) ID() uint64 { return t.id }

// Due is when the timer fires: once the clock has reached its time, or the watermark has passed it.
func (t *Timer) Due() window.Time {
	if t.Domain == wire.ProcessingTime {
		return min(t.Fire, window.MaxTime-1)
	}
	return t.Fire.Add(1)
}

// OwnHold is the hold that the timer needs of its own. The queue of event-time timers is one by itself.
func (t *Timer) OwnHold() window.Time {
	switch inProcessingTime := t.Domain == wire.ProcessingTime; {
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

// Decode takes apart a change that the SDK has reported.
func (ts *Timers) Decode(encoded wire.Timer) (t Timer, err error) {
	t.Encoded, t.Domain = encoded, wire.EventTime
	if ts.families[encoded.Family] {
		t.Domain = wire.ProcessingTime
	}
	t.Timer, err = ts.windows.ParseTimer(ts.keyCoder, encoded.Data)
	return t, err
}

// Read takes apart an entry of a queue.
func (ts *Timers) Read(e state.Entry) (Timer, error) {
	if alarm, ok := wire.ParseKeyAlarm(e.Key); ok {
		t, err := ts.Decode(TimerOf(alarm))
		t.stateKey, t.isAlarm = e.Key, true
		if err != nil {
			return t, wire.Damaged("timer", err)
		}
		return t, nil
	}
	encoded, err := wire.ParseTimer(e.Value)
	if err != nil {
		return Timer{}, err
	}
	t, err := ts.Decode(encoded)
	if err != nil {
		return t, wire.Damaged("timer", err)
	}
	key, err := wire.ParseTimerKey(e.Key)
	t.stateKey, t.id = e.Key, key.Place.ID
	return t, err
}

// nameOf returns a key that is valid until the next call.
func (ts *Timers) nameOf(t *Timer) []byte {
	name := wire.TimerNameKey{Operator: ts.operator, Window: t.Window, Key: wire.UserKey{Bytes: t.Key}, Family: t.Encoded.Family, Tag: wire.UserKey{Bytes: t.Tag}}
	ts.key = name.Append(ts.key[:0])
	return ts.key
}

// keyOf returns a key that is valid until the next call of it or of nameOf.
func (ts *Timers) keyOf(t *Timer, place wire.TimerPlace) []byte {
	ts.key = wire.TimerKey{Operator: ts.operator, Domain: t.Domain, Place: place}.Append(ts.key[:0])
	return ts.key
}

// Supersede removes the timer that a change is about, if it is set. It leaves one that
// is already as the change wants it, and reports that there is then nothing more to do.
func (ts *Timers) Supersede(change *Timer) (same bool, err error) {
	stored := ts.state.Get(ts.nameOf(change))
	if stored == nil {
		return false, nil
	}
	place, err := wire.ParseTimerPlace(stored)
	if err != nil {
		return false, err
	}
	// The old timer is read only to compare it, and to find its hold. That may take a search of the disk.
	if (change.Clear || change.Due() != place.Due) && ts.holds.knownEmpty() {
		ts.state.Delete(ts.nameOf(change))
		ts.state.Delete(ts.keyOf(change, place))
		return false, nil
	}
	key := ts.keyOf(change, place)
	old, err := ts.Read(state.Entry{Key: key, Value: ts.state.Get(key)})
	if err != nil {
		return false, err
	}
	if old.Encoded.Family == change.Encoded.Family && bytes.Equal(old.Encoded.Data, change.Encoded.Data) {
		return true, nil
	}
	ts.Remove(&old)
	return false, nil
}

// Add sets a timer that is not set.
func (ts *Timers) Add(t *Timer) {
	t.id = ts.ids.Next()
	ts.Restore(t)
}

// Restore undoes Remove. The timer keeps its place among those of the same time.
func (ts *Timers) Restore(t *Timer) {
	if t.isAlarm {
		ts.MoveAlarm(bundle.AlarmMove{Key: t.Key, From: bundle.NoAlarm, To: t.Fire})
		return
	}
	place := wire.TimerPlace{Due: t.Due(), ID: t.id}
	ts.value = place.Append(ts.value[:0])
	ts.state.Put(ts.nameOf(t), ts.value)
	ts.value = t.Encoded.Append(ts.value[:0])
	ts.state.Insert(ts.keyOf(t, place), ts.value)
	if cap(ts.value) > ChunkSize { // A timer has its whole key, which may be large.
		ts.value = nil
	}
	if t.Domain == wire.ProcessingTime {
		ts.Processing.Note(place.Due)
	} else {
		ts.Event.Note(place.Due)
	}
	if hold := t.OwnHold(); hold != watermark.NoHold {
		ts.holds.Add(hold, place.ID)
	}
}

// Remove deletes a timer that Read has returned.
func (ts *Timers) Remove(t *Timer) {
	ts.state.Delete(t.stateKey)
	if t.isAlarm {
		return
	}
	ts.state.Delete(ts.nameOf(t))
	if hold := t.OwnHold(); hold != watermark.NoHold {
		ts.holds.Release(hold, t.id)
	}
}

// Hold returns the time that the step's watermark must not pass for its timers' sake.
func (ts *Timers) Hold() window.Time { return min(ts.holds.Earliest(), ts.Event.Next()-1) }

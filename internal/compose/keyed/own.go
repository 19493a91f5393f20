package keyed

import (
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/tree"
)

// Own runs the user's own logic, with the cells and timers that a [Session] serves.
//
// A timer is two entries: one in its clock's queue, by time and name, and one under its name that has the first one's key.
// The user's timers and those at which an item of state expires are alike, but for the first byte of their names.
type Own struct {
	// Lateness is nil if no element is too late.
	Lateness *time.Duration `json:",omitempty"`
}

var (
	queues     = [2][]byte{EventTime: {'e'}, ProcessingTime: {'p'}}
	timerNames = []byte{'n'}
)

// The first bytes of the names of timers. At one time the user's come first, and still see what expires then.
const (
	userTimer   = 'u'
	expiryTimer = 'x'
)

// Take implements [Logic].
func (o *Own) Take(t *Turn, at Time, e Element) error {
	if o.Lateness != nil {
		if err := t.late(at, *o.Lateness); err != nil {
			t.Effects.Reject(at, e, err)
			return nil
		}
	}
	// What a late element writes has its whole time to live.
	s := &Session{turn: t, element: e, readAt: at, writeAt: max(at, t.Watermark)}
	return s.run(func() (bool, error) { return t.Effects.Call(at, e, Argument{Session: s}) })
}

// Wake implements [Logic].
func (o *Own) Wake(t *Turn, clock Clock, through Time) error {
	if t.Early {
		return o.fireAll(t)
	}
	queue := queues[clock]
	for range mostPerWake {
		entry, ok := t.State.First(queue, queue)
		if !ok || timeOf(queue, entry.Key) > through {
			break
		}
		at, kind, name := takeTimer(&t.State, clock, entry.Key)
		if kind == expiryTimer {
			expire(&t.State, name, at)
			continue
		}
		// One call for each alarm lets the runner time the user's code, and tell the calls apart.
		return o.fire(t, clock, at, string(name), entry.Value)
	}
	return nil
}

// fireAll fires the timers in processing time that the key has now, but for those that an earlier one clears or moves.
func (o *Own) fireAll(t *Turn) error {
	queue := queues[ProcessingTime]
	var pending [][]byte
	for entry, ok := t.State.First(queue, queue); ok; entry, ok = t.State.Next(queue, entry.Key) {
		pending = append(pending, slices.Clone(entry.Key))
	}
	for _, key := range pending {
		if stored := t.State.Get(key); stored != nil {
			at, _, name := takeTimer(&t.State, ProcessingTime, key)
			if err := o.fire(t, ProcessingTime, at, string(name), stored); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeTimer removes the timer that has a key in a clock's queue.
func takeTimer(state *tree.Tree, clock Clock, key []byte) (at Time, kind byte, name []byte) {
	r := codec.Reader{Rest: key[len(queues[clock]):]}
	at, kind, name = Time(r.Ordered()), r.Byte(), r.Rest
	state.Delete(key)
	state.Delete(slices.Concat(timerNames, []byte{kind}, name))
	return at, kind, name
}

func (o *Own) fire(t *Turn, clock Clock, at Time, name string, stored []byte) error {
	r := codec.Reader{Rest: stored}
	setAt := Time(r.Ordered())
	s := &Session{turn: t, Timer: name, element: ReadElement(&r), readAt: at, writeAt: at}
	t.State.Fail(r.Err)
	if clock == ProcessingTime {
		// The clock may be years ahead of the stream, and would make all state seem expired.
		s.readAt = setAt
		if t.Watermark < mtime.EndOfGlobalWindowTime {
			s.readAt, at = max(setAt, t.Watermark), max(at, t.Watermark)
		}
		s.writeAt = s.readAt
	}
	return s.run(func() (bool, error) { return t.Effects.CallTimer(at, s.element, Argument{Session: s}) })
}

// expire deletes an item whose timer has fired, unless a later write has given it longer.
func expire(state *tree.Tree, key []byte, now Time) {
	stored := state.Get(key)
	if expires := timeOf(nil, stored); stored != nil && expires > now && expires != Never {
		setTimer(state, expiryTimer, key, EventTime, expires, []byte{})
	} else if expires != Never {
		state.Delete(key)
	}
}

func setTimer(state *tree.Tree, kind byte, name []byte, clock Clock, at Time, value []byte) {
	clearTimer(state, kind, name)
	queued := append(append(timeKey(queues[clock], at), kind), name...)
	state.Put(queued, value)
	state.Put(slices.Concat(timerNames, []byte{kind}, name), queued[:len(queued)-len(name)])
}

func clearTimer(state *tree.Tree, kind byte, name []byte) {
	key := slices.Concat(timerNames, []byte{kind}, name)
	if place := state.Get(key); place != nil {
		state.Delete(slices.Concat(place, name))
		state.Delete(key)
	}
}

// Alarms implements [Logic].
func (*Own) Alarms(state *tree.Tree) Alarms {
	alarms := Alarms{Never, Never}
	for clock, queue := range queues {
		if first, ok := state.First(queue, queue); ok {
			alarms[clock] = timeOf(queue, first.Key)
		}
	}
	return alarms
}

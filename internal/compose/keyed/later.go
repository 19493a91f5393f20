package keyed

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/tree"
)

// MostParked is the most elements that wait under one key of a [Later].
const MostParked = 10_000

// Later calls a step for each element in its key's order. After a transient failure it parks the
// element, and the later ones of its key behind it, until the next of Delays has passed.
//
// Its state is the parked elements by their numbers, an index of their event times, and the setback of the first.
type Later struct{ Delays []time.Duration }

var parkedTimes, setbackKey = []byte{'t'}, []byte{'a'}

// setback is how the first parked element has fared. It has none before its first call.
type setback struct {
	due          Time
	waits, calls uint64
}

func setbackOf(state *tree.Tree) (s setback, ok bool) {
	stored := state.Get(setbackKey)
	if stored == nil {
		return s, false
	}
	r := codec.Reader{Rest: stored}
	s = setback{Time(r.Ordered()), r.Uvarint(), r.Uvarint()}
	state.Fail(r.Err)
	return s, true
}

// Take implements [Logic].
func (l *Later) Take(t *Turn, at Time, e Element) error {
	first, waits := t.State.First(parked, parked)
	if !waits {
		again, err := l.try(t, at, e, false)
		if again {
			park(t, at, e)
		}
		return err
	}
	if timeOf(parked, nextOf(&t.State, parked))-timeOf(parked, first.Key) >= MostParked {
		t.Effects.Reject(at, e, &failure.OwnError{Type: "weir.parkingError", Message: fmt.Sprintf(
			"%d elements of its key are parked already, which is the limit; the step was not called for this one", MostParked)})
		return nil
	}
	park(t, at, e)
	if _, delayed := setbackOf(&t.State); delayed {
		return nil
	}
	return l.tryFirst(t, false) // A busy key's queue must not grow while its alarms shorten it.
}

func park(t *Turn, at Time, e Element) {
	key := nextOf(&t.State, parked)
	t.State.Put(key, e.Append(codec.AppendOrdered(nil, at)))
	t.State.Put(indexKey(at, key), []byte{})
	t.Effects.Parked(1)
}

func indexKey(at Time, key []byte) []byte {
	return slices.Concat(timeKey(parkedTimes, at), key[len(parked):])
}

// try calls the step for the key's first element, and reports whether that is to wait for another attempt.
func (l *Later) try(t *Turn, at Time, e Element, last bool) (again bool, err error) {
	s, _ := setbackOf(&t.State)
	calls, err := t.Effects.Try(at, e, int64(s.calls), last || s.waits >= uint64(len(l.Delays)))
	if calls == 0 {
		t.State.Delete(setbackKey)
		return false, err
	}
	stored := codec.AppendOrdered(nil, after(t.Now, l.Delays[s.waits]))
	t.State.Put(setbackKey, binary.AppendUvarint(binary.AppendUvarint(stored, s.waits+1), uint64(calls)))
	return true, err
}

func (l *Later) tryFirst(t *Turn, last bool) error {
	entry, waits := t.State.First(parked, parked)
	if !waits {
		return nil
	}
	r := codec.Reader{Rest: entry.Value}
	at, e := Time(r.Ordered()), ReadElement(&r)
	if r.Err != nil {
		return r.Err
	}
	again, err := l.try(t, at, e, last)
	if !again {
		t.State.Delete(entry.Key)
		t.State.Delete(indexKey(at, entry.Key))
		t.Effects.Parked(-1)
	}
	return err
}

// Wake implements [Logic]. One call for each alarm lets the runner time the user's code, and tell the calls apart. In
// a drain each attempt is the last, and the next element's alarm is due at once.
func (l *Later) Wake(t *Turn, _ Clock, _ Time) error { return l.tryFirst(t, t.Draining) }

// Alarms implements [Logic].
func (*Later) Alarms(state *tree.Tree) Alarms {
	if s, delayed := setbackOf(state); delayed {
		return Alarms{Never, s.due}
	}
	if first, waits := state.First(parked, parked); waits {
		return Alarms{Never, longAgo + timeOf(parked, first.Key)}
	}
	return Alarms{Never, Never}
}

// Hold implements [Holder].
func (*Later) Hold(state *tree.Tree) Time {
	if earliest, ok := state.First(parkedTimes, parkedTimes); ok {
		return timeOf(parkedTimes, earliest.Key)
	}
	return Never
}

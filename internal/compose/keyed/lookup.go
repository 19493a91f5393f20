package keyed

import (
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/tree"
)

// Lookup gives each element the row that a table has for its key.
//
// Its state is the row after a byte that is its [Side]. With AsOf it is every version that an element may still ask for, by time.
type Lookup struct {
	// Table names the table in failures.
	Table string
	// Missing is the fate of an element that has no row. If it is Kept, the function is called without one.
	Missing Fate
	// AsOf is set if an element gets the row of its own event time, which may be up to History behind the watermark.
	AsOf    bool
	History time.Duration

	// Unloaded is set on a runner that neither loads the table first nor keeps its order. Each element
	// then waits for the end of the input, and each version has its offset in its key.
	Unloaded bool `json:"-"`
}

var (
	versions = []byte{'v'}
	// parked has the elements that wait for the table, in the order of their arrival, and parkedSince the earliest of their times.
	parked, parkedSince = []byte{'w'}, []byte{'h'}
)

// Take implements [Logic].
func (l *Lookup) Take(t *Turn, at Time, e Element) error {
	if e.Side == Row || e.Side == Tombstone {
		l.update(&t.State, at, e)
		return nil
	}
	if l.AsOf {
		if err := t.late(at, l.History); err != nil {
			t.Effects.Reject(at, e, err)
			return nil
		}
	}
	if hold := l.Hold(&t.State); !t.TableLoaded || hold != Never {
		t.State.Put(nextOf(&t.State, parked), e.Append(codec.AppendOrdered(nil, at)))
		t.State.Put(parkedSince, codec.AppendOrdered(nil, min(hold, at)))
		if t.TableLoaded {
			return l.releaseFirst(t) // A busy key's queue must not grow while its alarms shorten it.
		}
		return nil
	}
	return l.lookUp(t, at, e)
}

func (l *Lookup) update(state *tree.Tree, at Time, e Element) {
	key := versions
	if l.AsOf {
		key = timeKey(versions, at)
	}
	switch {
	case l.Unloaded:
		key = append(key[:len(key):len(key)], e.Origin...)
	case e.Side == Tombstone && !l.AsOf:
		state.Delete(key)
		return
	}
	state.Put(key, append([]byte{byte(e.Side)}, e.Value...))
}

func (l *Lookup) lookUp(t *Turn, at Time, e Element) error {
	before := []byte{versions[0] + 1}
	if l.AsOf {
		before = timeKey(versions, at+1)
	}
	var row []byte
	if version, ok := t.State.Last(versions, before); ok && !isTombstone(version) {
		row = version.Value[1:]
	}
	switch {
	case row != nil || l.Missing == Kept:
		_, err := t.Effects.Call(at, e, Argument{Partner: row})
		return err
	case l.Missing == Dropped:
		t.Effects.Drop()
		return nil
	case l.AsOf:
		return t.Effects.Fail(at, e, unmatched(fmt.Sprintf("the table %q has no row for the element's key as of its event time", l.Table)))
	}
	return t.Effects.Fail(at, e, unmatched(fmt.Sprintf("the table %q has no row for the element's key", l.Table)))
}

func isTombstone(version tree.Entry) bool {
	r := codec.Reader{Rest: version.Value}
	return Side(r.Byte()) != Row
}

// Wake implements [Logic].
func (l *Lookup) Wake(t *Turn, _ Clock, through Time) error {
	if l.Hold(&t.State) != Never {
		return l.release(t)
	}
	for i := 0; i < mostPerWake && l.Alarms(&t.State)[EventTime] <= through; i++ {
		oldest, _ := t.State.First(versions, versions)
		t.State.Delete(oldest.Key)
	}
	return nil
}

// release follows the alarm of the parked elements, which fires only once the table is loaded. One
// call for each alarm lets Weir's runner time the user's code, and tell the calls apart.
func (l *Lookup) release(t *Turn) error {
	err := l.releaseFirst(t)
	for err == nil && l.Unloaded && l.Hold(&t.State) != Never {
		err = l.releaseFirst(t)
	}
	return err
}

func (l *Lookup) releaseFirst(t *Turn) error {
	entry, _ := t.State.First(parked, parked)
	t.State.Delete(entry.Key)
	if _, more := t.State.First(parked, parked); !more {
		t.State.Delete(parkedSince)
	}
	r := codec.Reader{Rest: entry.Value}
	at, e := Time(r.Ordered()), ReadElement(&r)
	if r.Err != nil {
		return r.Err
	}
	return l.lookUp(t, at, e)
}

// longAgo, plus the number of the first parked element, is the time of its alarm. So that is due at once, and unlike the others.
const longAgo Time = -1 << 40

// Alarms implements [Logic]. The oldest version goes once no element can tell that it has.
func (l *Lookup) Alarms(state *tree.Tree) Alarms {
	switch first, waits := state.First(parked, parked); {
	case waits && l.Unloaded:
		return Alarms{mtime.EndOfGlobalWindowTime, Never}
	case waits:
		return Alarms{Never, longAgo + timeOf(parked, first.Key)}
	case l.Unloaded || !l.AsOf:
		return Alarms{Never, Never}
	}
	version, ok := state.First(versions, versions)
	if ok && !isTombstone(version) {
		version, ok = state.Next(versions, version.Key)
	}
	if !ok {
		return Alarms{Never, Never}
	}
	return Alarms{after(timeOf(versions, version.Key), l.History), Never}
}

// Hold implements [Holder].
func (l *Lookup) Hold(state *tree.Tree) Time {
	if since := state.Get(parkedSince); since != nil {
		return timeOf(nil, since)
	}
	return Never
}

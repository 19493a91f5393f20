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

var versions = []byte{'v'}

// Take implements [Logic].
func (l *Lookup) Take(t *Turn, at Time, e Element) error {
	switch {
	case e.Side == Row || e.Side == Tombstone:
		l.update(&t.State, at, e)
	case l.Unloaded:
		t.State.Put(nextOf(&t.State, timeKey(waiting[Left], at)), e.Append([]byte{0}))
	default:
		return l.lookUp(t, at, e)
	}
	return nil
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
		if err := t.late(at, l.History); err != nil {
			t.Effects.Reject(at, e, err)
			return nil
		}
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
	if l.Unloaded {
		for entry, ok := t.State.First(waiting[Left], waiting[Left]); ok; entry, ok = t.State.First(waiting[Left], entry.Key) {
			t.State.Delete(entry.Key)
			e, _ := readWaiting(&t.State, entry)
			if err := l.lookUp(t, timeOf(waiting[Left], entry.Key), e); err != nil {
				return err
			}
		}
		return nil
	}
	for i := 0; i < mostPerWake && l.Alarms(&t.State)[EventTime] <= through; i++ {
		oldest, _ := t.State.First(versions, versions)
		t.State.Delete(oldest.Key)
	}
	return nil
}

// Alarms implements [Logic]. The oldest version goes once no element can tell that it has.
func (l *Lookup) Alarms(state *tree.Tree) Alarms {
	switch {
	case l.Unloaded && l.Hold(state) != Never:
		return Alarms{mtime.EndOfGlobalWindowTime, Never}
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

// Hold is the time of the earliest element that waits for the end of the input, or [Never].
func (l *Lookup) Hold(state *tree.Tree) Time {
	if entry, ok := state.First(waiting[Left], waiting[Left]); ok {
		return timeOf(waiting[Left], entry.Key)
	}
	return Never
}

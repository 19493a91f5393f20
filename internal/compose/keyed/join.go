package keyed

import (
	"bytes"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/tree"
)

// Join pairs each left element with each right one of its key whose time is from Earliest to Latest after its own.
//
// Its state is the elements whose spans are open, by side, time and order of arrival. Each has a byte before it that says how it has fared.
type Join struct {
	Earliest, Latest, Lateness time.Duration
	// Unmatched says, by side, what becomes of an element that has had no partner.
	Unmatched [2]Fate

	// Lingers lets an element that has had a partner outlast its span, which saves an alarm. The next
	// element of its side then sets one in the past, so it is only for a runner that is known to take that.
	Lingers bool `json:"-"`
}

// Fate is what becomes of an element without a partner.
type Fate byte

// The fates.
const (
	Dropped Fate = iota
	Failed
	Kept
)

// What has become of an element so far.
const (
	single byte = iota
	paired
	// suspect is for one that has been in a pair that failed.
	suspect
)

var waiting, afterWaiting = [2][]byte{Left: {'l'}, Right: {'r'}}, [2][]byte{Left: {'l' + 1}, Right: {'r' + 1}}

// reach returns how far before and after an element of a side its partners may be.
func (j *Join) reach(side Side) (earliest, latest time.Duration) {
	if side == Left {
		return j.Earliest, j.Latest
	}
	return -j.Latest, -j.Earliest
}

// Take implements [Logic].
func (j *Join) Take(t *Turn, at Time, e Element) error {
	if e.Side == Group {
		return j.takeGroup(t, e)
	}
	if err := t.late(at, j.Lateness); err != nil {
		// A partner may have been given up as unmatched.
		t.Effects.Reject(at, e, err)
		return nil
	}
	_, err := j.meet(t, at, e)
	return err
}

// meet pairs an element with its partners, and stores it under the key that it returns.
func (j *Join) meet(t *Turn, at Time, e Element) (key []byte, _ error) {
	fared := single
	earliest, latest := j.reach(e.Side)
	others := waiting[1-e.Side]
	entry, ok := t.State.First(others, timeKey(others, at.Add(earliest)))
	for ; ok && timeOf(others, entry.Key) <= at.Add(latest); entry, ok = t.State.Next(others, entry.Key) {
		other, otherFared := readWaiting(&t.State, entry.Value)
		left, right := e, other
		if e.Side == Right {
			left, right = other, e
		}
		succeeded, err := t.Effects.Call(max(at, timeOf(others, entry.Key)), left, Argument{Partner: right.Value, Again: max(fared, otherFared) == suspect})
		if err != nil {
			return nil, err
		}
		result := suspect
		if succeeded {
			result = paired
		}
		fared = max(fared, result)
		if result > otherFared {
			t.State.Put(entry.Key, stored(other, result))
		}
	}
	e.LongKey, key = nil, nextOf(&t.State, timeKey(waiting[e.Side], at))
	t.State.Put(key, stored(e, fared))
	return key, nil
}

// stored returns an element's entry. A right one that has had a partner can fail no more, and so needs no origin.
func stored(e Element, fared byte) []byte {
	if e.Side == Right && fared != single {
		e.Origin = nil
	}
	return e.Append(append(make([]byte, 0, 1+e.MostBytes()), fared))
}

func readWaiting(state *tree.Tree, stored []byte) (e Element, fared byte) {
	r := codec.Reader{Rest: stored}
	fared = r.Byte()
	e = ReadElement(&r)
	state.Fail(r.Err)
	return e, fared
}

// nextOf returns a key that comes after all of a list's, each of which is its prefix and a number.
func nextOf(state *tree.Tree, list []byte) []byte {
	var number Time
	if last, ok := state.Last(list, timeKey(list, Never)); ok {
		number = timeOf(list, last.Key) + 1
	}
	return timeKey(list, number)
}

// closes returns when the span of a side's entry does.
func (j *Join) closes(side Side, entry tree.Entry) Time {
	_, latest := j.reach(side)
	return after(timeOf(waiting[side], entry.Key).Add(max(latest, 0)), j.Lateness)
}

// oldest returns the element whose span closes first, and when.
func (j *Join) oldest(state *tree.Tree) (oldest tree.Entry, closes Time) {
	closes = Never
	for side, prefix := range waiting {
		if entry, ok := state.First(prefix, prefix); ok {
			if at := j.closes(Side(side), entry); at < closes {
				oldest, closes = entry, at
			}
		}
	}
	return oldest, closes
}

// Wake implements [Logic].
func (j *Join) Wake(t *Turn, _ Clock, through Time) error {
	for range mostPerWake {
		entry, closes := j.oldest(&t.State)
		if closes > through {
			break
		}
		t.State.Delete(entry.Key)
		if e, fared := readWaiting(&t.State, entry.Value); fared == single {
			// After a deploy that shortens the span, the alarm is still that of the longer one. An earlier output would be late.
			j.giveUp(t, max(closes, t.Held), timeOf(waiting[e.Side&Right], entry.Key), e)
		}
	}
	return nil
}

func (j *Join) giveUp(t *Turn, at, own Time, e Element) {
	switch j.Unmatched[e.Side&Right] {
	case Kept:
		t.Effects.Unmatched(at, e)
	case Failed:
		earliest, latest := j.reach(e.Side)
		span := fmt.Sprintf("from %v to %v after", earliest, latest)
		if earliest == -latest {
			span = fmt.Sprintf("within %v of", latest)
		}
		other := [...]string{Left: "right", Right: "left"}[e.Side&Right]
		// One move of the watermark closes many spans, with no success between them, so these count against no limit.
		t.Effects.RejectLater(at, own, e, unmatched(fmt.Sprintf("no element of the join's %s side has the same key and is %s this one", other, span)))
	case Dropped:
		t.Effects.Drop()
	}
}

// Alarms implements [Logic].
func (j *Join) Alarms(state *tree.Tree) Alarms {
	var closes [2]Time
	for side, prefix := range waiting {
		closes[side] = Never
		if entry, ok := state.First(prefix, prefix); ok {
			closes[side] = j.closes(Side(side), entry)
		}
	}
	first := Left
	if closes[Right] < closes[Left] {
		first = Right
	}
	// Most keys have one pair. The end of its first span then gives nothing, and can wait for that of the second.
	if j.Lingers && closes[1-first] != Never && isLonePartner(state, first) {
		first = 1 - first
	}
	return Alarms{closes[first], Never}
}

// isLonePartner reports whether a side that has elements has only one, which has had a partner.
func isLonePartner(state *tree.Tree, side Side) bool {
	first, _ := state.First(waiting[side], waiting[side])
	last, _ := state.Last(waiting[side], afterWaiting[side])
	return bytes.Equal(first.Key, last.Key) && len(first.Value) > 0 && first.Value[0] != single
}

package keyed

import (
	"time"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/tree"
)

// Dedupe drops an element if one of its key has come before, at most Span away in event time.
//
// Its state is runs of times: each entry is a first time and a last, between which the key was seen at least once a Span.
type Dedupe struct{ Span, Lateness time.Duration }

var runs = []byte{'s'}

// errSeen is for an element whose letter counts as ended, and that the dedupe may be taking for a duplicate of itself.
var errSeen = &failure.OwnError{Type: "weir.duplicateError", Message: "the element was replayed or resumed, and its key has been seen: " +
	"discard this letter if it is a duplicate, or resume it with --force if it has only passed here before it failed"}

type run struct{ first, last Time }

func runOf(e tree.Entry) run { return run{timeOf(runs, e.Key), timeOf(nil, e.Value)} }

// Take implements [Logic].
func (d *Dedupe) Take(t *Turn, at Time, e Element) error {
	var near []tree.Entry
	if before, ok := t.State.Last(runs, timeKey(runs, at+1)); ok && at <= runOf(before).last.Add(d.Span) {
		near = append(near, before)
	}
	if next, ok := t.State.First(runs, timeKey(runs, at+1)); ok && runOf(next).first <= at.Add(d.Span) {
		near = append(near, next)
	}
	if len(near) > 0 && t.Effects.SentAgain(e) {
		t.Effects.Reject(at, e, errSeen)
		return nil
	} else if len(near) > 0 {
		t.Effects.Drop()
	} else if err := t.late(at, d.Lateness); err != nil {
		// Its twin may have been forgotten.
		t.Effects.Reject(at, e, err)
		return nil
	} else if passed, err := t.Effects.Call(at, e, Argument{}); !passed {
		return err
	}
	joined := run{at, at}
	for _, entry := range near {
		joined = run{min(joined.first, runOf(entry).first), max(joined.last, runOf(entry).last)}
	}
	if len(near) == 1 && joined == runOf(near[0]) {
		return nil
	}
	for _, entry := range near {
		t.State.Delete(entry.Key)
	}
	t.State.Put(timeKey(runs, joined.first), codec.AppendOrdered(nil, joined.last))
	return nil
}

// Wake implements [Logic].
func (d *Dedupe) Wake(t *Turn, _ Clock, through Time) error {
	for i := 0; i < mostPerWake && d.Alarms(&t.State)[EventTime] <= through; i++ {
		first, _ := t.State.First(runs, runs)
		t.State.Delete(first.Key)
	}
	return nil
}

// Alarms implements [Logic].
func (d *Dedupe) Alarms(state *tree.Tree) Alarms {
	if first, ok := state.First(runs, runs); ok {
		return Alarms{after(runOf(first).last.Add(d.Span), d.Lateness), Never}
	}
	return Alarms{Never, Never}
}

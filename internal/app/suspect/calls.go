package suspect

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// ErrStopped ends a slot that was asked to stop just before a call that may kill the process,
// or whose death would count against another slot's. Its open epoch is dropped.
var ErrStopped = errors.New("the slot was stopped before a suspect call")

// openCall is a call in progress.
type openCall struct {
	*bundle.Call
	// accused is the call as its note would have it, and nil until it has been accused or alone.
	accused *wire.Accused
	// known is set if it was accused before, and byPlace if that was with another value.
	known, byPlace bool
	// hinted is set if the trail of the last owner ends in it.
	hinted bool
	// crowded is set if it cannot be alone, because another call is and does not return.
	crowded bool
	// began is when it was first alone.
	began time.Time

	stopBeats context.CancelFunc
}

// callPlace tells a call from the others of its slot, but not from one for an equal input.
type callPlace struct {
	step  string
	input uint64
	nth   int
}

// Enter implements bundle.Watcher.
func (w *Watch) Enter(c *bundle.Call) (bundle.Verdict, error) {
	call := w.recognise(c)
	if call.known {
		if verdict, err := w.judge(call); verdict != bundle.Run || err != nil {
			return verdict, err
		}
	}
	w.open = append(w.open, call)
	if !w.Noting() {
		return bundle.Run, nil
	}
	w.moveTo(position{c})
	if last := w.slot.Last; last != nil && c.Step == last.Step && c.Nth < fineCalls && len(last.Start) > 0 {
		call.hinted = bytes.HasPrefix(c.Input, last.Start)
		w.hintMet = w.hintMet || call.hinted
	}
	if call.known && call.accused.Alone > 0 {
		if err := w.keepQuiet(call); err != nil {
			return bundle.Run, err
		}
	}
	return bundle.Run, w.cover(call)
}

// Leave implements bundle.Watcher.
func (w *Watch) Leave(c *bundle.Call) (err error) {
	call := w.open[len(w.open)-1]
	w.open = w.open[:len(w.open)-1]
	w.copy.returned(c.Step)
	if call.known {
		w.acquit(call)
	}
	if !call.began.IsZero() {
		w.record.edit(func(d *wire.Deaths) { d.Longest = max(d.Longest, time.Since(call.began)) })
	}
	switch {
	case w.Noting() && len(w.open) > 0:
		return w.cover(w.open[len(w.open)-1])
	case w.alone != nil || call.known:
		w.setAlone(nil)
		err = w.write(doing(nil, nil, 0))
	}
	w.seat.vacate(false)
	return err
}

// Linger implements bundle.Watcher. A stack takes seconds to overflow, and the note must still name the call then.
// An element that has only hung is not waited for again.
func (w *Watch) Linger(returned <-chan struct{}) {
	call := w.open[len(w.open)-1]
	place := callPlace{call.Step, call.Inputs[call.Index], call.Nth}
	if !w.Noting() || w.hung[place] {
		return
	}
	select {
	case <-returned:
	case <-w.ctx.Done():
	case <-time.After(w.copy.timing.linger):
		w.hung[place] = true
	}
}

// Awaits implements bundle.Watcher.
func (w *Watch) Awaits(input uint64) bool { return w.suspects[input] != nil && w.ctx.Err() == nil }

// moveTo clears the cells that the calls have left behind.
func (w *Watch) moveTo(next position) {
	if last := w.at; last.Call != nil && w.suspects[last.input()] != nil {
		for _, fine := range [...]bool{false, true} {
			if passed := cellOf(last.Number, fine); next.Number == 0 || passed != cellOf(next.Number, fine) {
				w.suspects.clear(last.input(), passed)
			}
		}
	}
	if next.Number == 0 && w.hintMet {
		w.slot.Last = nil // An equal element may come again and again.
	}
	if next.Number == 0 && w.remadeBy[next.Stage] > 0 {
		w.remadeBy[next.Stage]--
	}
	w.at = next
}

// cover makes sure that the note names a call which is about to begin, or to go on after one inside it.
func (w *Watch) cover(call *openCall) error {
	at, needed := w.at, w.copy.deaths
	cells := w.suspects[at.input()]
	inFine, inCoarse := cells[cellOf(at.Number, true)], cells[cellOf(at.Number, false)]
	if at.Remade && w.remadeBy[at.Stage] > 0 {
		inCoarse = max(inCoarse, 2)
	}
	deaths := max(inFine, inCoarse, 1)

	named := (call.hinted || call.known && call.accused.Deaths > 0) && at.Number-call.Number < fineCalls
	if named || inFine > 0 || needed-deaths <= 2 {
		if !call.crowded {
			w.setAlone(nil)
			call.crowded = !w.seat.take(w.ctx, w.patienceFor(call))
		}
		// A stop ends the wait for a seat too, here or before the quiet time.
		if w.ctx.Err() != nil {
			return ErrStopped
		}
		if !call.crowded {
			return w.runAlone(call, deaths)
		}
	}
	// A small bundle needs no coarse group, which leaves one more death for the call alone.
	fine := inCoarse > 0 || needed-deaths <= 3 || len(at.Inputs) <= fineInputs && at.Number < fineCalls
	if !w.noted.covers(at, fine) {
		w.setAlone(nil)
		w.noted = note(at, fine)
		if err := w.write(doing(w.noted.group(at.Stage, deaths), nil, 0)); err != nil {
			return err
		}
	}
	if !w.seat.join(w.ctx) || call.crowded && w.ctx.Err() != nil {
		return ErrStopped
	}
	return nil
}

func (w *Watch) patienceFor(call *openCall) time.Duration {
	if call.known && call.accused.Alone > 0 {
		return w.copy.timing.lastPatience
	}
	return w.copy.timing.patience
}

// keepQuiet lets time pass in which the process makes no call. If it dies then, the accused call is not what kills it.
func (w *Watch) keepQuiet(call *openCall) error {
	w.setAlone(nil)
	if err := w.write(doing(nil, nil, 0)); err != nil {
		return err
	}
	w.seat.vacate(false)
	t := w.copy.timing
	sleep(w.ctx, t.headStart)
	call.crowded = !w.seat.take(w.ctx, w.patienceFor(call))
	if call.crowded {
		return nil
	}
	// A kill may come early in a call, so other calls say more of how long this one would have lasted.
	lasts := call.accused.Ran
	w.record.edit(func(d *wire.Deaths) { lasts = max(lasts, d.Longest) })
	err := w.write(doing(nil, nil, call.accused.ID))
	sleep(w.ctx, t.quiet(lasts))
	return err
}

// runAlone names one call in the note. The process must have no other.
func (w *Watch) runAlone(call *openCall, deaths int) error {
	if call.accused == nil {
		call.accused = newAccused(call.Call)
	}
	a := call.accused
	a.Deaths, a.Ran = max(a.Deaths, deaths), 0
	if program := w.copy.program(); !slices.Contains(a.Programs, program) {
		a.Programs = slices.Concat(a.Programs[max(len(a.Programs)-mostPrograms+1, 0):], []uint64{program})
	}

	var entries []state.Entry
	parts := -1
	if !call.Composer && !a.Stuck && (call.hinted || a.Alone > 0) {
		// If the process dies now, an operator may want to skip the element, and must see it first.
		a.Stuck = true
		entries, parts = w.record.storeElement(stuckElement(call.Call, a, "the process died in this call"))
	}
	err := w.write(func(d *wire.Deaths) {
		doing(nil, new(*a), 0)(d)
		if parts >= 0 {
			d.StuckParts = parts
		}
	}, entries...)
	if err == nil && w.ctx.Err() != nil {
		return ErrStopped
	}
	w.setAlone(call)
	if call.began.IsZero() {
		call.began = time.Now()
	}
	return err
}

// setAlone keeps the note up to date with how long that call has lasted, since a later quiet time must be longer.
func (w *Watch) setAlone(call *openCall) {
	if w.alone != nil {
		w.alone.stopBeats()
		w.beats.Wait()
	}
	w.alone, w.noted = call, noted{}
	if call == nil {
		return
	}
	ctx, stop := context.WithCancel(w.ctx)
	call.stopBeats = stop
	started, a, t := time.Now(), *call.accused, w.copy.timing
	w.beats.Go(func() {
		for a.Ran < t.mostQuiet && sleep(ctx, max(t.firstBeat, a.Ran)) {
			a.Ran = time.Since(started)
			w.record.update(doing(nil, new(a), 0))
		}
	})
}

// write returns once Kafka has a note. A slot that is stopping does not wait: it has said that no death is its own.
func (w *Watch) write(change func(*wire.Deaths), others ...state.Entry) error {
	if w.ctx.Err() != nil {
		return nil //nolint:nilerr // A stop is no failure to write.
	}
	w.notes++
	if err := w.record.update(change, others...)(w.ctx); w.ctx.Err() == nil {
		return err
	}
	return nil
}

// sleep reports whether it has slept for all of d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

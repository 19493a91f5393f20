package suspect

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/wire"
)

const (
	// leastAlone is how often a call must have been the only one at a death. The second time follows a quiet time.
	leastAlone = 2
	// Each death in a quiet time shows that something else kills the process, and asks for so many more, up to mostAlone.
	alonePerStray, mostAlone = 2, 8
	// mostPrograms is how many executables are remembered to have died in a call. Copies with different ones may take turns.
	mostPrograms = 4
	// mostSkipped is how many skips a slot remembers having done. Each is forgotten by the next start anyway.
	mostSkipped = 64
)

func newAccused(c *bundle.Call) *wire.Accused {
	return &wire.Accused{ID: rand.Uint64() | 1, Step: c.Step, Name: c.Name(), Value: c.Value(), Input: c.Inputs[c.Index], Nth: c.Nth}
}

// recognise looks for a call among the accused. Its value says more than its place, which
// another may have if outputs come in any order. But a value may have the clock's time in it.
func (w *Watch) recognise(c *bundle.Call) *openCall {
	call, input := &openCall{Call: c}, c.Inputs[c.Index]
	var candidates []wire.Accused
	w.record.edit(func(d *wire.Deaths) {
		for _, a := range d.Accused {
			if a.Step == c.Step && (a.Input == input || c.Loose) && !slices.Contains(w.verdicts.Skipped, a.ID) {
				candidates = append(candidates, a)
			}
		}
	})
	if len(candidates) == 0 {
		return call
	}
	value := c.Value()
	i := slices.IndexFunc(candidates, func(a wire.Accused) bool { return value != 0 && a.Value == value })
	if i < 0 {
		i = slices.IndexFunc(candidates, func(a wire.Accused) bool { return a.Input == input && a.Nth == c.Nth && !a.Steady })
		call.byPlace = true
	}
	if i >= 0 {
		call.accused, call.known = &candidates[i], true
	}
	return call
}

// judge decides on a call that was accused before. If it is to run, it leaves the call as a further death would find it.
func (w *Watch) judge(call *openCall) (bundle.Verdict, error) {
	a, needed := call.accused, w.copy.deaths
	sure := !call.byPlace || a.Varies
	switch {
	case sure && a.Skip:
		w.verdicts.Skipped = append(w.verdicts.Skipped[max(len(w.verdicts.Skipped)-mostSkipped+1, 0):], a.ID)
		w.copy.log.Warn("skipping an element, as `weir app skip` has asked", "slot", w.slot.Number, "step", a.Step, "element", a.Name)
		return bundle.Skip, nil
	case sure && needed > 0 && a.Deaths >= needed && a.Alone >= w.neededAlone && slices.Contains(a.Programs, w.copy.program()):
		return w.convict(call)
	}
	a.Value, a.Input, a.Nth, a.Steady, a.Varies = call.Value(), call.Inputs[call.Index], call.Nth, !call.byPlace, call.byPlace
	return bundle.Run, nil
}

func (w *Watch) convict(call *openCall) (bundle.Verdict, error) {
	a := call.accused
	var cause string
	switch {
	case !call.Composer:
		cause = fmt.Sprintf("it has killed the process %d times, and has no output for failures; the next start tries again", a.Deaths)
	case !w.copy.convict(w.slot.Number, a.Step):
		cause = fmt.Sprintf("it has killed the process on %d elements in a row, so the fault is taken to be the program's and not theirs; "+
			"the next start tries again those that are not yet committed as failures", MostInARow+1)
	default:
		w.heldUntil = time.Now().Add(w.copy.timing.hold)
		w.copy.log.Warn("an element that kills the process becomes a failure", "slot", w.slot.Number, "step", a.Step, "element", a.Name, "deaths", a.Deaths)
		return bundle.Convict, nil
	}
	w.reopen(a)
	return bundle.Run, w.stopAt(w.ctx, call.Call, a, &bundle.Error{Step: a.Step, Message: cause, Element: call.Name()})
}

// reopen makes a call's conviction need one more death, since whatever killed the process may be mended by then.
func (w *Watch) reopen(a *wire.Accused) { a.Deaths = min(a.Deaths, max(w.copy.deaths-1, 0)) }

// acquit takes a call that has returned. If only its place was the accused's, that value may still come.
func (w *Watch) acquit(call *openCall) {
	w.record.edit(func(d *wire.Deaths) {
		i := slices.IndexFunc(d.Accused, func(a wire.Accused) bool { return a.ID == call.accused.ID })
		if i >= 0 && call.byPlace && !d.Accused[i].Varies && d.Accused[i].Value != 0 {
			d.Accused[i].Steady = true
		} else {
			d.Acquit(call.accused.ID)
		}
	})
}

// Failed keeps the element at which a plain DoFn has failed, for `weir app skip`. It returns the error to end the run with.
func (w *Watch) Failed(ctx context.Context, failed *bundle.Error) error {
	a := newAccused(failed.Call)
	w.record.edit(func(d *wire.Deaths) {
		for _, old := range slices.Clone(d.Accused) {
			if old.Step != a.Step || old.Input != a.Input || slices.Contains(w.verdicts.Skipped, old.ID) {
				continue
			}
			// It has failed here before. If its value was another then, or a skip has missed it because the step
			// changes its input, a skip can know it only by its place. The id is new, since it names the saved file.
			if a.Nth >= 0 && (old.Nth < 0 || old.Nth == a.Nth) && (old.Value != a.Value || a.Value == 0 || old.Skip || old.Varies) {
				a.Varies = true
				d.Acquit(old.ID)
			} else if old.Value == a.Value {
				a.ID = old.ID
			}
		}
	})
	return w.stopAt(ctx, failed.Call, a, failed)
}

func (w *Watch) stopAt(ctx context.Context, c *bundle.Call, a *wire.Accused, failed *bundle.Error) error {
	a.Stuck = true
	entries, parts := w.record.storeElement(stuckElement(c, a, failed.Message))
	err := w.record.update(func(d *wire.Deaths) {
		d.Accuse(*a)
		d.Group, d.Alone, d.Quiet, d.StuckParts = nil, nil, 0, parts
	}, entries...)(ctx)
	if err != nil {
		w.copy.log.Warn("cannot keep the element for `weir app skip`", "slot", w.slot.Number, "cause", err)
	}
	failed.Skippable = err == nil
	return failed
}

func stuckElement(c *bundle.Call, a *wire.Accused, cause string) *wire.StuckElement {
	e := &wire.StuckElement{ID: a.ID, Cause: cause}
	e.Text, e.Encoded, e.Record = c.Contents()
	return e
}

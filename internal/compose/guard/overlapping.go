package guard

import "context"

// mostHandedBack ends a bundle in which many elements fail, though never enough in a row.
const mostHandedBack = 100

// Overlapping is what a step that works on several elements at once has handed back in a bundle.
// It goes on after one, since each end of a bundle leaves its calls idle for a while.
type Overlapping struct {
	// Back has those elements, which have had no output and no failure.
	Back []HandedBack
	// Enough is set if the bundle must take no more elements.
	Enough bool

	inARow int
	// passed is the number of the bundle's elements up to the furthest that has succeeded.
	passed int
}

// HandedBack has the fields of bundle.SetAside, which documents them, and converts to it.
type HandedBack struct {
	Index             int
	Attempts          int64
	Cause             string
	Passed, Overtaken bool
	Certain           bool
}

// TakesBack must be shown each outcome as soon as it is known, with its element's place in the bundle.
// It reports whether the element is left to the runner. If not, it must be settled.
func (g *Guard) TakesBack(ctx context.Context, index int, o Outcome) bool {
	h := g.outage.handBack
	if h == nil {
		return false
	}
	all := &h.Overlapping
	if o.Err == nil {
		all.succeeded(index)
	}
	if !g.outage.takes(o.Err) {
		return false
	}
	g.countRetry(ctx, o.Err)
	all.Back = append(all.Back, HandedBack{Index: index, Attempts: o.attempts, Cause: causeOf(o.Err), Passed: index < all.passed, Certain: isCertain(o.Err)})
	all.inARow++
	all.Enough = all.Enough || isCertain(o.Err) || all.inARow >= g.outage.policy.After || len(all.Back) >= mostHandedBack
	return true
}

func (all *Overlapping) succeeded(index int) {
	all.inARow, all.passed = 0, max(all.passed, index+1)
	for i := range all.Back {
		if e := &all.Back[i]; e.Index < index {
			e.Passed, e.Overtaken = true, true
		}
	}
}

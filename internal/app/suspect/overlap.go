package suspect

import (
	"slices"

	"github.com/weirstream/weir/internal/engine/bundle"
)

const (
	// mostDeathsToOverlap ends the overlapping, in case deaths keep falling in other bundles than that of their cause.
	mostDeathsToOverlap = 3
	// leastToConvict is the number of deaths to convict that leaves room for a coarse group.
	leastToConvict = 5
)

// Excuse implements bundle.Watcher. A step with 200 calls at once would be 200 times slower if each were watched, and
// after a death from outside for nothing. So its whole bundle is one coarse group, unless that has a suspect input.
func (w *Watch) Excuse(b bundle.Whole) (end func() error, err error) {
	if w.overlapping {
		// The calls of the outer bundle go on meanwhile, so the note must stay theirs.
		return func() error { return nil }, nil
	}
	if !b.Overlaps || !w.mayOverlap(b) {
		return nil, nil
	}
	if w.Noting() {
		w.setAlone(nil)
		whole := noted{inputs: b.Inputs, to: len(b.Inputs)}
		if err := w.write(doing(whole.group(b.Stage, 1), nil, 0)); err != nil {
			return nil, err
		}
		if !w.seat.join(w.ctx) {
			return nil, ErrStopped
		}
	}
	w.overlapping = true
	return func() error {
		w.overlapping = false
		if w.Noting() && len(w.open) > 0 {
			return w.cover(w.open[len(w.open)-1])
		}
		w.seat.vacate(false)
		return nil
	}, nil
}

func (w *Watch) mayOverlap(b bundle.Whole) bool {
	switch {
	case w.record.accuses() || w.alone != nil || w.copy.convicting.Load():
		return false
	case !w.Noting():
		return true
	case w.deaths > mostDeathsToOverlap || w.copy.deaths < leastToConvict || b.Remade && w.remadeBy[b.Stage] > 0:
		return false
	}
	// The last digest is the same in every bundle.
	return !slices.ContainsFunc(b.Inputs[:len(b.Inputs)-1], func(input uint64) bool { return w.suspects[input] != nil })
}

// Package watermark tracks progress in event time, apart from the data.
//
// Every operator owns a Tracker. It knows the inputs that the operator waits
// for, takes their minimum, applies the operator's hold, and never goes back.
// The package is pure: no I/O, clock, goroutine or proto.
package watermark

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/window"
)

// Mark is a producer's promise that its later elements are not before Time.
type Mark struct {
	Time window.Time
	// Idle withdraws the producer from its consumers' minimum until it speaks again.
	Idle bool
}

var (
	// Start is the mark of a producer that has promised nothing.
	Start = Mark{Time: window.MinTime}
	// Final is the mark of a producer that will send nothing more.
	Final = Mark{Time: window.MaxTime}
)

// NoHold is the hold of an operator that keeps nothing back.
const NoHold = window.MaxTime

// Finished reports whether nothing follows the mark.
func (m Mark) Finished() bool { return m.Time >= window.MaxTime }

// Input is one replica of one producer.
type Input struct {
	Producer string
	Slot     int
}

func compare(a, b Input) int {
	return cmp.Or(cmp.Compare(a.Producer, b.Producer), cmp.Compare(a.Slot, b.Slot))
}

// Tracker combines the marks of an operator's inputs.
type Tracker struct {
	inputs  []Input
	marks   []Mark
	in, out Mark
}

// NewTracker returns a tracker that waits for each of inputs. An input given
// twice is awaited once, and a tracker with no inputs is finished at once.
func NewTracker(inputs ...Input) *Tracker {
	sorted := slices.Compact(slices.SortedFunc(slices.Values(inputs), compare))
	return &Tracker{inputs: sorted, marks: slices.Repeat([]Mark{Start}, len(sorted)), in: Start, out: Start}
}

// Report records an input's mark. It returns false if the tracker does not wait for that input.
func (t *Tracker) Report(from Input, m Mark) bool {
	i, ok := slices.BinarySearchFunc(t.inputs, from, compare)
	if ok {
		t.marks[i] = raise(t.marks[i], m)
	}
	return ok
}

// In returns the combined mark of the inputs: the minimum of the active ones.
// If the unfinished ones are all idle it is their highest, and idle.
func (t *Tracker) In() Mark {
	next := Final
	if i := t.decisive(); i >= 0 {
		next = t.marks[i]
	}
	t.in = raise(t.in, next)
	return t.in
}

// Advance applies hold to the last result of In. It returns the operator's own
// mark, and whether that differs from the one before.
func (t *Tracker) Advance(hold window.Time) (Mark, bool) {
	before := t.out
	t.out = raise(t.out, Mark{Time: min(t.in.Time, hold), Idle: t.in.Idle && hold == NoHold})
	return t.out, t.out != before
}

// LastIn returns the last result of In.
func (t *Tracker) LastIn() Mark { return t.in }

// Out returns the last result of Advance.
func (t *Tracker) Out() Mark { return t.out }

// Laggard returns the input that decides the combined mark, unless all have finished.
func (t *Tracker) Laggard() (Input, bool) {
	if i := t.decisive(); i >= 0 {
		return t.inputs[i], true
	}
	return Input{}, false
}

func (t *Tracker) decisive() int {
	lowestActive, highestIdle := -1, -1
	for i, m := range t.marks {
		switch {
		case m.Finished():
		case m.Idle:
			if highestIdle < 0 || m.Time > t.marks[highestIdle].Time {
				highestIdle = i
			}
		case lowestActive < 0 || m.Time < t.marks[lowestActive].Time:
			lowestActive = i
		}
	}
	if lowestActive >= 0 {
		return lowestActive
	}
	return highestIdle
}

func raise(old, next Mark) Mark {
	if old.Finished() || next.Finished() {
		return Final
	}
	return Mark{Time: max(old.Time, next.Time), Idle: next.Idle}
}

// Snapshot returns the combined mark, the operator's mark, and the mark of each input in sorted order.
func (t *Tracker) Snapshot() []Mark {
	return append([]Mark{t.in, t.out}, t.marks...)
}

// Restore continues from a Snapshot. The inputs' marks are kept only if
// withInputs is set: inputs in the same slot report again by themselves, and
// may be different ones after an upgrade.
func (t *Tracker) Restore(snapshot []Mark, withInputs bool) bool {
	if len(snapshot) < 2 || withInputs && len(snapshot) != 2+len(t.marks) {
		return false
	}
	t.in, t.out = snapshot[0], snapshot[1]
	if withInputs {
		copy(t.marks, snapshot[2:])
	}
	return true
}

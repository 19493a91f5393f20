package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// slowNotes is the clock of a careful slot and its watcher, which waits a second for each note.
type slowNotes struct {
	bundle.Watcher
	now time.Duration
	// callsPerNote is how many of a bundle's calls one note covers.
	callsPerNote int
}

func (n *slowNotes) Elapsed() time.Duration { return n.now }
func (*slowNotes) Stopping() bool           { return false }

func (n *slowNotes) Enter(c *bundle.Call) (bundle.Verdict, error) {
	if c.Index%n.callsPerNote == 0 {
		n.now += time.Second
	}
	return bundle.Run, nil
}

// carefulBundles returns the sizes of the bundles in which a careful slot runs so many quick elements.
func carefulBundles(t *testing.T, elements, callsPerNote int) (sizes []int) {
	r, notes := newRig(t), &slowNotes{callsPerNote: callsPerNote}
	edge, stage := r.edge("in", window.Strategy{Fn: tens}), &plan.Stage{}
	r.add("step", stage, edge.Encoding, edge)
	r.fns[stage] = func(b *bundle.Bundle) (bundle.Result, error) {
		done := 0
		for ; done < b.Count && !b.Overdue(); done++ {
			_, err := b.Watcher.Enter(&bundle.Call{Index: done})
			must(t, err)
			notes.now += time.Microsecond
		}
		sizes = append(sizes, done)
		return bundle.Result{Left: b.Count - done}, nil
	}
	must(t, r.open())
	r.slot.Pace(notes, 100*time.Millisecond)
	r.slot.TakeCare(engine.Care{Watcher: notes})
	r.send(edge, 1, "key", slices.Repeat([]string{"value"}, elements)...)
	return sizes
}

func TestBundlesGrowThoughEachWaitsForANote(t *testing.T) {
	if got, want := carefulBundles(t, 285, 4096), []int{1, 4, 16, 64, 100, 100}; !slices.Equal(got, want) {
		t.Errorf("the bundles have %v elements, want %v", got, want)
	}
}

func TestABundleEndsEarlyIfEachOfItsCallsWaitsForANote(t *testing.T) {
	if got := carefulBundles(t, 50, 1); slices.Max(got) > 2 {
		t.Errorf("the bundles have %v elements, so commits wait for many notes", got)
	}
}

package compose

import (
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/compose/dofn"
)

// tip is the point in the graph after a step. All composers that end there share
// it, so whatever it adds to the graph on first use is added once.
type tip struct {
	names        []string           // of the steps so far
	stepFailures []beam.PCollection // of those that can fail
	flow         *flow

	values beam.PCollection   // T; read it through output
	pairs  beam.PCollection   // KV<origin, T>, if the step tracks an origin
	demand *dofn.OutputDemand // of a step that makes both values and pairs
	scope  beam.Scope         // of a step that makes pairs alone

	// twin has the resumed elements, which values and pairs lack. allValues and allPairs have both.
	twin                *Chain
	allValues, allPairs beam.PCollection

	failures beam.PCollection
	keyed    beam.PCollection
}

// after returns the tip of the next step. Its failures are not valid if it has none.
func (t *tip) after(name string, values, failures beam.PCollection) *tip {
	next := &tip{names: append(slices.Clip(t.names), name), stepFailures: t.stepFailures, flow: t.flow, values: values}
	if failures.IsValid() {
		next.stepFailures = append(slices.Clip(t.stepFailures), failures)
		t.flow.add(failures)
	}
	return next
}

// meet returns a tip with no elements that comes after both t and other.
func (t *tip) meet(other *tip) *tip {
	t.flow.connect(other.flow)
	return &tip{names: union(t.names, other.names), stepFailures: union(t.stepFailures, other.stepFailures), flow: t.flow}
}

// output returns the plain values, and has the last step emit them.
func (t *tip) output() beam.PCollection {
	if t.demand != nil {
		t.demand.Values = true
	}
	if !t.values.IsValid() {
		t.values = beam.DropKey(t.scope, t.pairs)
	}
	if t.twin == nil {
		return t.values
	}
	if !t.allValues.IsValid() {
		t.allValues = beam.Flatten(t.twin.scope, t.values, t.twin.tip.output())
	}
	return t.allValues
}

// withOrigins returns the pairs, and has the last step emit them.
func (t *tip) withOrigins() beam.PCollection {
	if t.demand != nil {
		t.demand.Pairs = true
	}
	if t.twin == nil {
		return t.pairs
	}
	if !t.allPairs.IsValid() {
		t.allPairs = beam.Flatten(t.twin.scope, t.pairs, t.twin.tip.withOrigins())
	}
	return t.allPairs
}

func (t *tip) allFailures(parent beam.Scope, noFailures any) beam.PCollection {
	if t.failures.IsValid() {
		return t.failures
	}
	t.failures = t.flatten(parent, t.stepFailures, noFailures)
	return t.failures
}

// flatten makes one collection of steps' failures.
func (t *tip) flatten(parent beam.Scope, each []beam.PCollection, noFailures any) beam.PCollection {
	s := parent.Scope("weir.Failures")
	if len(each) == 0 {
		// Derived from the input, so that it has the input's windowing.
		return beam.ParDo(s, noFailures, t.output())
	}
	// A step can change the windowing, and Beam flattens only equals.
	windowing := each[0].WindowingStrategy()
	if slices.ContainsFunc(each, func(c beam.PCollection) bool { return !c.WindowingStrategy().Equals(windowing) }) {
		each = slices.Clone(each)
		for i := range each {
			each[i] = beam.WindowInto(s, window.NewGlobalWindows(), each[i])
		}
	}
	return beam.Flatten(s, each...)
}

// union returns the items of a, and those of b that a lacks.
func union[T comparable](a, b []T) []T {
	all := slices.Clip(a)
	for _, item := range b {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

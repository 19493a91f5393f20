package gosdk

import (
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/plan"
)

// describeEntries completes the entries of resumable steps. It must come before their DoFns, which share them, are serialised.
func (d *describer) describeEntries(edges []*graph.MultiEdge) (err error) {
	readers := map[*graph.Node][]*graph.MultiEdge{}
	for _, edge := range edges {
		for _, in := range edge.Input {
			readers[in.From] = append(readers[in.From], edge)
		}
	}
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		read, ok := edge.DoFn.Recv.(*dofn.OrderRead)
		if !ok {
			continue
		}
		_, entries := read.Serves()
		for _, entry := range entries {
			entry.Drops = dropperBehind(edge, readers)
			if entry.Input, err = d.ofType(entry.In); err == nil && entry.Other != nil {
				entry.Partner, err = d.ofType(entry.Other)
			}
			if err != nil {
				return fmt.Errorf("step %q: describing its input: %w", entry.Name, err)
			}
		}
	}
	return nil
}

// dropperBehind names the first grouping or stateful DoFn in windows that an edge's elements reach with no step that fails the late ones.
func dropperBehind(start *graph.MultiEdge, readers map[*graph.Node][]*graph.MultiEdge) string {
	reached := []*graph.MultiEdge{start}
	for i := 0; i < len(reached); i++ {
		edge := reached[i]
		keepsState := edge.Op == graph.CoGBK || len(edge.StateCoders) > 0
		if keepsState && edge.Input[0].From.WindowingStrategy().Fn.Kind != window.GlobalWindows {
			return stepOf(edge)
		}
		step, isStep := dofn.Step{}, false
		if edge.DoFn != nil {
			step, isStep = dofn.StepOf(edge.DoFn.Recv)
		}
		for output, out := range edge.Output {
			if isStep && (step.Config.Windowing != nil || output == dofn.FailuresOutput) {
				continue
			}
			for _, next := range readers[out.To] {
				if !slices.Contains(reached, next) {
					reached = append(reached, next)
				}
			}
		}
	}
	return ""
}

func routeOf(read *dofn.OrderRead) *plan.Entrance {
	name, entries := read.Serves()
	route := &plan.Entrance{Name: name}
	for _, entry := range entries {
		route.Entries = append(route.Entries, *entry.Entry)
	}
	return route
}

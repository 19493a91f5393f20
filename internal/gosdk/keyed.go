package gosdk

import (
	"fmt"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/plan"
)

// withBothAlarms gives the composer's steps the timers that they may ever need, so that adding a kind of timer to one
// changes nothing that is stored. The result leaves the pipeline as it was, for another runner.
func withBothAlarms(edges []*graph.MultiEdge) (restore func()) {
	before := map[*dofn.Alarms]dofn.Alarms{}
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		if step, ok := dofn.StepOf(edge.DoFn.Recv); ok && step.Alarms != nil {
			before[step.Alarms], *step.Alarms = *step.Alarms, dofn.Alarms{InEventTime: true, InProcessingTime: true}
		}
	}
	return func() {
		for alarms, old := range before {
			*alarms = old
		}
	}
}

// annotateState tells the planner what the composer's steps with state keep, and which of them look up tables.
func (d *describer) annotateState(edges []*graph.MultiEdge, pipeline *pipepb.Pipeline) error {
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		step, ok := dofn.StepOf(edge.DoFn.Recv)
		if !ok || step.Layout == nil {
			continue
		}
		transform := pipeline.GetComponents().GetTransforms()[transformIDOf(edge)]
		if !runsDoFnOf(transform, edge) {
			return fmt.Errorf("cannot describe the state of step %q: the Beam SDK has not given its transform the expected id; %s", stepOf(edge), useSupportedBeam)
		}
		notes := plan.Notes{Layout: map[string]string{}, LooksUp: step.LooksUp, Broadcast: step.Broadcast}
		for name, part := range step.Layout {
			text := part.Kind
			for _, t := range part.Types {
				described, err := d.ofType(t)
				if err != nil {
					return fmt.Errorf("step %q: describing its %s: %w", stepOf(edge), name, err)
				}
				text += " " + described
			}
			notes.Layout[name] = strings.TrimSpace(text)
		}
		if err := notes.Annotate(transform); err != nil {
			return err
		}
	}
	return nil
}

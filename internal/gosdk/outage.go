package gosdk

import (
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
)

// annotateOutages tells the planner of the composer's steps that have PauseOnOutage.
func annotateOutages(edges []*graph.MultiEdge, pipeline *pipepb.Pipeline) error {
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		step, ok := dofn.StepOf(edge.DoFn.Recv)
		if !ok || step.Config.Outage == nil || step.InOrder {
			continue
		}
		transform := pipeline.GetComponents().GetTransforms()[transformIDOf(edge)]
		if !runsDoFnOf(transform, edge) {
			return fmt.Errorf("cannot pause step %q in an outage: the Beam SDK has not given its transform the expected id; %s", stepOf(edge), useSupportedBeam)
		}
		policy := step.Config.Outage
		_, perWindow := edge.DoFn.ProcessElementFn().Window()
		outage := plan.Outage{After: policy.After, First: policy.First, Longest: policy.Longest, PerWindow: perWindow}
		if err := outage.Annotate(transform); err != nil {
			return err
		}
	}
	return nil
}

// takeBackElements has the first step of a stage with a plan.Outage hand back the elements that it cannot process now.
func (p *processor) takeBackElements() error {
	if p.stage.Outage == nil {
		return nil
	}
	for _, unit := range p.doFns {
		if step, ok := composerStep(unit); ok && unit.PID == p.stage.Steps[0] {
			step.Guard.HandBackTo(&p.handBack)
			return nil
		}
	}
	return fmt.Errorf("step %q has an outage policy, and is not one of the composer's", p.stage.Steps[0])
}

func handBackFor(try bundle.Try) guard.HandBack {
	return guard.HandBack{Earlier: try.Earlier, Once: try.Once, Last: try.Last}
}

func (r *run) tried() bundle.Tried {
	h := &r.processor.handBack
	tried := bundle.Tried{Succeeded: h.Succeeded}
	if h.Attempts > 0 {
		tried.SetAside = []bundle.SetAside{{Index: int(r.decoded) - 1, Attempts: h.Attempts, Cause: h.Cause, Certain: h.Certain}}
	}
	for _, e := range h.Overlapping.Back {
		tried.SetAside = append(tried.SetAside, bundle.SetAside(e))
	}
	slices.SortFunc(tried.SetAside, func(a, b bundle.SetAside) int { return a.Index - b.Index })
	return tried
}

package gosdk

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/kv"
	"github.com/weirstream/weir/internal/plan"
)

// clocks is the dofn.Clocks of the bundle in progress.
type clocks struct{ processor *processor }

func (c clocks) Watermark() beam.EventTime {
	return beam.EventTime(c.processor.current.bundle.InputWatermark)
}

func (c clocks) Now() beam.EventTime { return beam.EventTime(c.processor.current.bundle.Now) }

func (c clocks) TableLoaded() bool { return c.processor.current.bundle.TableLoaded }

func (c clocks) Early() bool { return c.processor.current.bundle.Early }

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
func annotateState(edges []*graph.MultiEdge, pipeline *pipepb.Pipeline) error {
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
			described, err := describeTypes(part.Types)
			if err != nil {
				return fmt.Errorf("step %q: describing its %s: %w", stepOf(edge), name, err)
			}
			notes.Layout[name] = strings.TrimSpace(part.Kind + " " + strings.Join(described, " "))
		}
		if err := notes.Annotate(transform); err != nil {
			return err
		}
	}
	return nil
}

// describeTypes returns the signatures of the types' coders. That of a weir.KV would hide its parts.
func describeTypes(types []reflect.Type) (signatures []string, err error) {
	for _, t := range types {
		if kv.HasParts(t) {
			parts, err := describeTypes([]reflect.Type{t.Field(0).Type, t.Field(1).Type})
			if err != nil {
				return nil, err
			}
			name, _, _ := strings.Cut(t.Name(), "[")
			signatures = append(signatures, "weir."+name+"<"+strings.Join(parts, ", ")+">")
			continue
		}
		signature, err := signatureOf(t)
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, signature)
	}
	return signatures, nil
}

// signatureOf describes the coder that Beam gives a type, which only a collection shows.
func signatureOf(t reflect.Type) (string, error) {
	p, s := beam.NewPipelineWithRoot()
	if _, err := beam.TryCreateList(s, reflect.MakeSlice(reflect.SliceOf(t), 0, 0).Interface()); err != nil {
		return "", err
	}
	edges, _, err := p.Build()
	if err != nil {
		return "", err
	}
	coders := graphx.NewCoderMarshaller()
	id, err := coders.Add(edges[len(edges)-1].Output[0].To.Coder)
	if err != nil {
		return "", err
	}
	return plan.Signature(coders.Build(), id)
}

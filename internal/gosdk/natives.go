package gosdk

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
)

// nativeOf returns the operator that takes the place of one of kafkaio's DoFns, or nil if fn runs as it is.
func nativeOf(fn *graph.DoFn) plan.Spec {
	native := offlineNativeOf(fn)
	if sink, ok := native.(*plan.Sink); ok && sink.AtLeastOnce {
		return nil
	}
	return native
}

// offlineNativeOf has an operator for each of kafkaio's DoFns.
func offlineNativeOf(fn *graph.DoFn) plan.Spec {
	if fn == nil {
		return nil
	}
	switch fn := fn.Recv.(type) {
	case spec.Reader:
		return &plan.Source{Read: fn.WeirRead()}
	case *dofn.OrderRead:
		return routeOf(fn)
	case spec.Writer:
		return &plan.Sink{Write: fn.WeirWrite()}
	}
	return nil
}

// matchNatives finds the transform of every DoFn that has an operator. It takes the
// settings from the DoFns themselves, which keeps passwords and functions out of the plan's protos.
func matchNatives(edges []*graph.MultiEdge, pipeline *pipepb.Pipeline, operatorOf func(*graph.DoFn) plan.Spec) (plan.Natives, error) {
	natives := plan.Natives{}
	for _, edge := range edges {
		native := operatorOf(edge.DoFn)
		if native == nil {
			continue
		}
		id := transformIDOf(edge)
		switch transform := pipeline.GetComponents().GetTransforms()[id]; {
		case transform == nil:
			return nil, unmatched(stepOf(edge), native, fmt.Sprintf("the Beam SDK has given no transform the expected id %q", id))
		case !runsDoFnOf(transform, edge):
			return nil, unmatched(stepOf(edge), native, fmt.Sprintf("the transform with the expected id %q, %q, does not have this step's DoFn", id, transform.GetUniqueName()))
		}
		natives[id] = native
	}
	return natives, nil
}

// stepOf names an edge whose transform is not known.
func stepOf(edge *graph.MultiEdge) string {
	name := path.Base(edge.Name())
	for scope := edge.Scope(); scope.Parent != nil; scope = scope.Parent {
		name = scope.Label + "/" + name
	}
	return name
}

// checkNativesPlanned refuses a plan that lacks the operator of a matched transform.
func checkNativesPlanned(planned *plan.Plan, pipeline *pipepb.Pipeline, natives plan.Natives) error {
	for _, id := range slices.Sorted(maps.Keys(natives)) {
		if _, isRoute := natives[id].(*plan.Entrance); !isRoute && !slices.ContainsFunc(planned.Ops, func(op *plan.Op) bool { return op.Spec == natives[id] }) {
			return unmatched(pipeline.GetComponents().GetTransforms()[id].GetUniqueName(), natives[id], "its transform is not among the steps of the plan")
		}
	}
	return nil
}

// checkNoNativeDoFn refuses a stage with a DoFn that an operator should have replaced.
// It looks at the DoFns that the SDK has made for the stage, so it depends on no id.
func (p *processor) checkNoNativeDoFn() error {
	for _, unit := range p.doFns {
		if native := nativeOf(unit.Fn); native != nil {
			return unmatched(unit.PID, native, "its DoFn is still in a stage after planning")
		}
	}
	return nil
}

// unmatched is the refusal of a job whose Kafka step would otherwise run, unnoticed, as it does on other runners.
func unmatched(step string, native plan.Spec, cause string) error {
	wayOut := useSupportedBeam
	if _, isWrite := native.(*plan.Sink); isWrite {
		wayOut += "; or, if a record may be written twice, give the write kafkaio.AtLeastOnce()"
	}
	return fmt.Errorf("cannot run step %q as Weir's own %s, and so with its guarantees: %s; %s", step, native.Kind(), cause, wayOut)
}

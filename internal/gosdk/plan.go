package gosdk

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
)

// Marshal returns a Go pipeline in Beam's portable form, and the transforms that the runner has its own operators for.
func Marshal(p *beam.Pipeline) (*pipepb.Pipeline, plan.Natives, error) {
	if !beam.Initialized() {
		return nil, nil, errors.New("call beam.Init before building the pipeline")
	}
	edges, _, err := p.Build()
	if err != nil {
		return nil, nil, fmt.Errorf("the pipeline is invalid: %w", err)
	}
	building.Lock()
	defer building.Unlock()
	pipeline, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{Urn: "weir:env:in_process:v1"}})
	if err != nil {
		return nil, nil, fmt.Errorf("the pipeline is invalid: %w", err)
	}
	return pipeline, natives(edges), nil
}

// natives looks at the DoFns themselves, which keeps passwords and functions out of the plan's protos.
func natives(edges []*graph.MultiEdge) plan.Natives {
	found := plan.Natives{}
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		id := fmt.Sprintf("e%d", edge.ID())
		switch fn := edge.DoFn.Recv.(type) {
		case spec.Reader:
			found[id] = &plan.Source{Read: fn.WeirRead()}
		case spec.Writer:
			if write := fn.WeirWrite(); !write.AtLeastOnce {
				found[id] = &plan.Sink{Write: write}
			}
		}
	}
	return found
}

// Plan plans a Go pipeline, and makes sure that this process can run each of its stages.
func Plan(ctx context.Context, p *beam.Pipeline) (*plan.Plan, error) {
	pipeline, natives, err := Marshal(p)
	if err != nil {
		return nil, err
	}
	planned, err := plan.Build(pipeline, natives)
	if err != nil {
		return nil, err
	}
	for _, op := range planned.Ops {
		if stage, ok := op.Spec.(*plan.Stage); ok {
			processor, err := InProcess{}.Open(stage)
			if err != nil {
				return nil, err
			}
			if err := processor.Close(ctx); err != nil {
				return nil, err
			}
		}
	}
	return planned, nil
}

package sdk

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/plan"
)

// Marshal returns a Go pipeline in Beam's portable form.
func Marshal(p *beam.Pipeline) (*pipepb.Pipeline, error) {
	if !beam.Initialized() {
		return nil, errors.New("call beam.Init before building the pipeline")
	}
	edges, _, err := p.Build()
	if err != nil {
		return nil, fmt.Errorf("the pipeline is invalid: %w", err)
	}
	building.Lock()
	defer building.Unlock()
	pipeline, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{Urn: "weir:env:in_process:v1"}})
	if err != nil {
		return nil, fmt.Errorf("the pipeline is invalid: %w", err)
	}
	return pipeline, nil
}

// Plan plans a Go pipeline, and makes sure that this process can run each of its stages.
func Plan(ctx context.Context, p *beam.Pipeline) (*plan.Plan, error) {
	pipeline, err := Marshal(p)
	if err != nil {
		return nil, err
	}
	graph, err := plan.Build(pipeline)
	if err != nil {
		return nil, err
	}
	for _, op := range graph.Ops {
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
	return graph, nil
}

package fnapi

import (
	"fmt"
	"maps"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/plan"
)

// connect returns the stage's descriptor with the address at which a worker finds its data, timers and state.
func connect(stage *plan.Stage, endpoint *pipepb.ApiServiceDescriptor) (*fnpb.ProcessBundleDescriptor, error) {
	planned := stage.Descriptor
	d := &fnpb.ProcessBundleDescriptor{
		Id: planned.GetId(), Transforms: maps.Clone(planned.GetTransforms()), Pcollections: planned.GetPcollections(),
		WindowingStrategies: planned.GetWindowingStrategies(), Coders: planned.GetCoders(), Environments: planned.GetEnvironments(),
		StateApiServiceDescriptor: endpoint,
	}
	if len(familiesOf(stage)) > 0 {
		d.TimerApiServiceDescriptor = endpoint
	}
	ports := []string{plan.SourceID}
	for i := range stage.Outputs {
		ports = append(ports, plan.SinkID(i))
	}
	for _, id := range ports {
		t, port := proto.CloneOf(d.Transforms[id]), &fnpb.RemoteGrpcPort{}
		err := proto.Unmarshal(t.GetSpec().GetPayload(), port)
		port.ApiServiceDescriptor = endpoint
		if err == nil {
			t.Spec.Payload, err = proto.Marshal(port)
		}
		if err != nil {
			return nil, fmt.Errorf("describing the stage: %w", err)
		}
		d.Transforms[id] = t
	}
	return d, nil
}

func familiesOf(stage *plan.Stage) map[string]bool {
	if stage.Keyed == nil {
		return nil
	}
	return stage.Keyed.Families
}

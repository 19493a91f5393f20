package plan

import (
	"fmt"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// fuse adds a step to the stage that produces its input, or starts a stage if the runner or another environment produces it.
func (b *builder) fuse(s step, in *collection) {
	if in.stage != nil && (in.stream == nil || in.stream.From == in.stage) && in.stage.Spec.(*Stage).Environment == s.GetEnvironmentId() {
		b.addToStage(in.stage, s)
		return
	}
	b.startStage(s, in, b.streamOf(in), &Stage{})
}

// startStage adds a stage whose first step reads the collection in from stream.
func (b *builder) startStage(s step, in *collection, stream *Stream, spec *Stage) {
	spec.Environment = s.GetEnvironmentId()
	b.addToStage(b.newStage(s.name, s.name, in, stream, spec), s)
	if b.portable && (spec.Splittable || spec.Keyed != nil) && in.expand == nil {
		// A harness encodes residuals and state keys with the collection's coder, not with the port's.
		spec.Descriptor.Pcollections[in.id].CoderId = in.coderID
	}
	if spec.Sides != nil {
		// The SDK decodes a side input with its collection's coder, which must be the one it was stored with.
		for _, view := range spec.Sides.Spec.(*SideInputs).Views {
			side := b.collections[s.GetInputs()[view.ID]]
			spec.Descriptor.Pcollections[side.id].CoderId = side.coderID
		}
	}
}

// newStage adds a stage that has only its source.
func (b *builder) newStage(name, step string, in *collection, stream *Stream, spec *Stage) *Op {
	spec.Descriptor = &fnpb.ProcessBundleDescriptor{
		Id:                  name,
		Transforms:          map[string]*pipepb.PTransform{},
		Pcollections:        map[string]*pipepb.PCollection{},
		Coders:              b.components.GetCoders(),
		WindowingStrategies: b.components.GetWindowingStrategies(),
		Environments:        b.components.GetEnvironments(),
	}
	spec.Input, b.plan.Environments[spec.Environment] = stream.Encoding, b.components.GetEnvironments()[spec.Environment]
	spec.Tapped = map[string]bool{}
	op := b.addOp(name, step, spec, stream)
	spec.Descriptor.Pcollections[in.id] = proto.CloneOf(b.components.Pcollections[in.id])

	source := in.id
	if in.expand != nil {
		expand := in.expand.part("", urnParDo, in.expand.GetInputs(), map[string]string{"i0": in.id})
		source = expand.inputs()[0]
		b.addTransform(spec, expand)
	}
	spec.Descriptor.Transforms[SourceID] = &pipepb.PTransform{
		UniqueName: SourceID,
		Spec:       b.port(urnSource, b.streaming(in.coderID), in),
		Outputs:    map[string]string{"i0": source},
	}
	return op
}

func (b *builder) addToStage(op *Op, s step) {
	spec := op.Spec.(*Stage)
	spec.Steps, b.lastOp = append(spec.Steps, s.name), op
	var payload pipepb.ParDoPayload
	if (s.urn() == urnParDo || s.urn() == urnProcessRestrictions) && proto.Unmarshal(s.GetSpec().GetPayload(), &payload) == nil {
		spec.Finalizes = spec.Finalizes || payload.GetRequestsFinalization()
	}
	b.addTransform(spec, s)
	for local, id := range s.GetOutputs() {
		out := b.collections[id]
		out.stage, out.step, out.local = op, s.name, local
	}
}

// addTransform uses the step's name as its id, so that the SDK's errors and metrics carry the name.
func (b *builder) addTransform(spec *Stage, s step) {
	t := proto.CloneOf(s.PTransform)
	t.UniqueName = s.name
	spec.Descriptor.Transforms[s.name] = t
	for _, id := range append(s.inputs(), s.outputs()...) {
		if _, ok := spec.Descriptor.Pcollections[id]; !ok {
			spec.Descriptor.Pcollections[id] = proto.CloneOf(b.components.Pcollections[id])
		}
	}
}

// streamOf returns the collection's stream, making it an output of its stage if it is none yet.
func (b *builder) streamOf(c *collection) *Stream {
	if c.stream == nil {
		spec, sink := c.stage.Spec.(*Stage), SinkID(len(c.stage.Outputs))
		spec.Outputs = append(spec.Outputs, c.Encoding)
		spec.Descriptor.Transforms[sink] = &pipepb.PTransform{
			UniqueName: sink,
			Spec:       b.port(urnSink, c.coderID, c),
			Inputs:     map[string]string{"i0": c.id},
		}
		c.stream = c.stage.addOutput(c.step+":"+c.local, c.Encoding)
		c.stream.Step = c.step
	}
	return c.stream
}

func (b *builder) port(urn, coderID string, c *collection) *pipepb.FunctionSpec {
	windowed := b.addCoder(urnWindowedCoder, coderID, b.windowingOf(c.id).GetWindowCoderId())
	payload, err := proto.Marshal(&fnpb.RemoteGrpcPort{CoderId: windowed})
	if err != nil {
		panic(fmt.Sprintf("plan: a coder id from a valid pipeline does not encode: %v", err))
	}
	return &pipepb.FunctionSpec{Urn: urn, Payload: payload}
}

package plan

import (
	"errors"
	"fmt"
	"hash/crc32"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/element"
)

// collection is a PCollection while the plan is being built.
type collection struct {
	id string
	Encoding
	// stream is nil while the collection exists only inside its stage.
	stream *Stream
	stage  *Op
	step   string // that produces it, within the stage
	local  string // its name among that step's outputs
	// expand is the Go SDK's step that splits a group of a CoGroupByKey into its
	// inputs' values. Its result has no encoding, so every consumer runs its own copy.
	expand *step
	// inPanes is set if the elements come from a GroupByKey, and have not been windowed anew.
	inPanes bool
}

type builder struct {
	components  *pipepb.Components
	collections map[string]*collection
	natives     Natives
	plan        Plan
}

// Build plans a pipeline. Its error names the step that Weir cannot run, and why.
func Build(pipeline *pipepb.Pipeline, natives Natives) (*Plan, error) {
	if pipeline.GetComponents() == nil {
		return nil, errors.New("the pipeline is empty")
	}
	b := &builder{natives: natives, components: proto.CloneOf(pipeline.GetComponents()), collections: map[string]*collection{}}
	steps, err := b.collect(nil, pipeline.GetRootTransformIds(), map[string]bool{})
	if err != nil {
		return nil, err
	}
	if steps, err = order(steps); err != nil {
		return nil, err
	}
	for _, s := range steps {
		if err := b.add(s); err != nil {
			return nil, fmt.Errorf("cannot run step %q: %w", s.name, err)
		}
	}
	b.markGroupConsumers()
	if err := b.checkIDs(); err != nil {
		return nil, err
	}
	return &b.plan, nil
}

func unsupported(feature string) error { return fmt.Errorf("%s is not supported", feature) }

func (b *builder) add(s step) error {
	for _, id := range s.outputs() {
		if _, err := b.declare(id); err != nil {
			return err
		}
	}
	if s.urn() != urnWindowInto {
		b.followPanes(s)
	}
	if spec, ok := b.natives[s.id]; ok {
		return b.addNative(s, spec)
	}
	switch s.urn() {
	case urnImpulse:
		return b.addImpulse(s)
	case urnFlatten:
		return b.addFlatten(s)
	case urnTestStream:
		return b.addTestStream(s)
	case urnParDo:
		return b.addParDo(s)
	case urnWindowInto:
		return b.withOneInput(s, func(in, _ *collection) error { b.fuse(s, in); return nil })
	case urnReshuffle:
		return b.withOneInput(s, func(in, out *collection) error {
			out.becomes(b.shuffle(s.name, s.name, b.streamOf(in), Spread))
			out.expand = in.expand
			return nil
		})
	case urnGroupByKey:
		return b.withOneInput(s, func(in, out *collection) error { return b.group(s.name, in, out, &GroupByKey{}) })
	case urnCombine:
		return b.withOneInput(s, func(in, out *collection) error { return b.addCombine(s, in, out) })
	}
	return unsupported("the transform " + s.urn())
}

func (b *builder) followPanes(s step) {
	inputs := s.inputs()
	inPanes := s.urn() == urnGroupByKey || s.urn() == urnCombine || len(inputs) > 0 && b.collections[inputs[0]].inPanes
	for _, id := range s.outputs() {
		b.collections[id].inPanes = inPanes
	}
}

func (b *builder) withOneInput(s step, add func(in, out *collection) error) error {
	if len(s.GetInputs()) != 1 || len(s.GetOutputs()) != 1 {
		return fmt.Errorf("it has %d inputs and %d outputs, and must have one of each", len(s.GetInputs()), len(s.GetOutputs()))
	}
	return add(b.collections[s.inputs()[0]], b.collections[s.outputs()[0]])
}

func (b *builder) onlyOutput(s step) (*collection, error) {
	if len(s.GetOutputs()) != 1 {
		return nil, fmt.Errorf("it has %d outputs, and must have one", len(s.GetOutputs()))
	}
	return b.collections[s.outputs()[0]], nil
}

func (b *builder) declare(id string) (*collection, error) {
	col, ok := b.components.GetPcollections()[id]
	if !ok {
		return nil, fmt.Errorf("the pipeline has no collection %q", id)
	}
	encoding, err := b.encoding(col)
	if err != nil {
		return nil, err
	}
	b.plan.Unbounded = b.plan.Unbounded || col.GetIsBounded() == pipepb.IsBounded_UNBOUNDED
	b.collections[id] = &collection{id: id, Encoding: encoding}
	return b.collections[id], nil
}

// derive declares a collection that exists only in the plan, windowed like another.
func (b *builder) derive(id, coderID string, like *collection) (*collection, error) {
	col := proto.CloneOf(b.components.Pcollections[like.id])
	col.UniqueName, col.CoderId = id, coderID
	b.components.Pcollections[id] = col
	return b.declare(id)
}

// becomes makes the collection another name for a stream, whose encoding it then has.
func (c *collection) becomes(s *Stream) { c.stream, c.Encoding = s, s.Encoding }

func (b *builder) addOp(name, step string, spec Spec, inputs ...*Stream) *Op {
	op := &Op{Name: name, Step: step, ID: crc32.ChecksumIEEE([]byte(name)), Spec: spec, Inputs: inputs}
	b.plan.Ops = append(b.plan.Ops, op)
	return op
}

func (op *Op) addOutput(producer string, encoding Encoding) *Stream {
	s := &Stream{Producer: producer, From: op, Step: op.Step, Encoding: encoding}
	op.Outputs = append(op.Outputs, s)
	return s
}

func (b *builder) addImpulse(s step) error {
	out, err := b.onlyOutput(s)
	if err != nil {
		return err
	}
	out.becomes(b.addOp(s.name, s.name, &Impulse{}).addOutput(s.name, out.Encoding))
	return nil
}

func (b *builder) addFlatten(s step) error {
	out, err := b.onlyOutput(s)
	if err != nil {
		return err
	}
	var inputs []*Stream
	for _, id := range s.inputs() {
		in := b.collections[id]
		if in.signature != out.signature || in.Windows != out.Windows {
			return unsupported("a Flatten of collections with different coders")
		}
		inputs = append(inputs, b.streamOf(in))
	}
	out.becomes(b.addOp(s.name, s.name, &Flatten{}, inputs...).addOutput(s.name, out.Encoding))
	return nil
}

func (b *builder) shuffle(name, step string, in *Stream, route Route) *Stream {
	return b.addOp(name, step, &Shuffle{Route: route}, in).addOutput(name, in.Encoding)
}

func (b *builder) group(name string, in, out *collection, spec *GroupByKey) error {
	if in.Coder.Shape != element.Pair {
		return errors.New("its input is not a collection of key-value pairs")
	}
	shuffled := b.shuffle(name+" (shuffle)", name, b.streamOf(in), ByKey)
	out.becomes(b.addOp(name, name, spec, shuffled).addOutput(name, out.Encoding))
	return nil
}

// markGroupConsumers finds where groups go. Their values stay in the store only
// until the slot's current step ends, so they cannot be shuffled or kept as they are.
func (b *builder) markGroupConsumers() {
	groupings := map[*Stream][]*GroupByKey{}
	for _, op := range b.plan.Ops {
		var from []*GroupByKey
		for _, in := range op.Inputs {
			from = append(from, groupings[in]...)
		}
		switch spec := op.Spec.(type) {
		case *GroupByKey:
			groupings[op.Outputs[0]] = []*GroupByKey{spec}
		case *Flatten:
			groupings[op.Outputs[0]] = from
		case *SideInputs:
			spec.Grouped = len(from) > 0
		case *Shuffle:
			for _, g := range from {
				g.Inline = true
			}
		}
	}
}

func (b *builder) checkIDs() error {
	names := map[uint32]string{}
	for _, op := range b.plan.Ops {
		if other, ok := names[op.ID]; ok {
			return fmt.Errorf("the names of %q and %q have the same hash; rename one of the steps", other, op.Name)
		}
		names[op.ID] = op.Name
	}
	return nil
}

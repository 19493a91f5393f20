package plan

import (
	"cmp"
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
	// environment is one that knows the collection's coder.
	environment string
	node        *Node // that produces it, unless it exists only in the plan
}

type builder struct {
	components  *pipepb.Components
	collections map[string]*collection
	natives     Natives
	// portable is set if SDK harnesses run the stages, rather than this process.
	portable bool
	// fallback is the environment of a step that names none and has no input.
	fallback string
	// coderParts counts the parts of the coder that is being walked.
	coderParts int
	// rewrapped has the windowing strategies whose window coder the runner has changed.
	rewrapped map[*pipepb.WindowingStrategy]bool
	// lastOp and meeting are for the node of the step that is being planned.
	lastOp, meeting *Op
	goNodes         []*Node
	plan            Plan
}

// Build plans a Go pipeline that runs in this process. Its error names the step that Weir cannot run, and why.
func Build(pipeline *pipepb.Pipeline, natives Natives) (*Plan, error) {
	return (&builder{natives: natives}).build(pipeline)
}

func (b *builder) build(pipeline *pipepb.Pipeline) (*Plan, error) {
	if pipeline.GetComponents() == nil {
		return nil, errors.New("the pipeline is empty")
	}
	b.components, b.collections = proto.CloneOf(pipeline.GetComponents()), map[string]*collection{}
	b.rewrapped = map[*pipepb.WindowingStrategy]bool{}
	b.plan.Environments = map[string]*pipepb.Environment{}
	steps, err := b.collect(nil, pipeline.GetRootTransformIds(), map[string]bool{})
	if err != nil {
		return nil, err
	}
	if steps, err = order(steps); err != nil {
		return nil, err
	}
	for _, s := range steps {
		b.fallback = cmp.Or(b.fallback, s.GetEnvironmentId())
	}
	for _, s := range steps {
		if err := b.add(s); err != nil {
			return nil, fmt.Errorf("cannot run step %q: %w", s.name, err)
		}
		b.addNode(s)
	}
	b.finishGraph()
	b.markGroupConsumers()
	if err := b.checkIDs(); err != nil {
		return nil, err
	}
	return &b.plan, nil
}

func unsupported(feature string) error { return fmt.Errorf("%s is not supported", feature) }

func (b *builder) add(s step) error {
	if inputs := s.inputs(); len(inputs) > 0 {
		s.EnvironmentId = cmp.Or(s.EnvironmentId, b.collections[inputs[0]].environment)
	}
	s.EnvironmentId = cmp.Or(s.EnvironmentId, b.fallback)
	for _, id := range s.outputs() {
		out, err := b.declare(id)
		if err != nil {
			return err
		}
		out.environment = s.EnvironmentId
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
	case urnWindowInto, urnPrecombine, urnMergeAccumulators, urnExtractOutputs, urnConvertToAccumulators, urnCombineGrouped, urnToString:
		return b.withOneInput(s, func(in, _ *collection) error { b.fuse(s, in); return nil })
	case urnReshuffle, urnRedistribute, urnRedistributeByKey:
		return b.withOneInput(s, func(in, out *collection) error { return b.addReshuffle(s, in, out) })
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
	derived, err := b.declare(id)
	if err == nil {
		derived.environment = like.environment
	}
	return derived, err
}

// becomes makes the collection another name for a stream, whose encoding it then has.
func (c *collection) becomes(s *Stream) { c.stream, c.Encoding = s, s.Encoding }

func (b *builder) addOp(name, step string, spec Spec, inputs ...*Stream) *Op {
	op := &Op{Name: name, Step: step, ID: crc32.ChecksumIEEE([]byte(name)), Spec: spec, Inputs: inputs}
	b.plan.Ops, b.lastOp = append(b.plan.Ops, op), op
	switch spec := spec.(type) {
	case *Flatten:
		b.meeting = op
	case *Shuffle:
		if spec.Route == ByKey || spec.Route == Spread {
			b.meeting = op
		}
	}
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
	for i, id := range s.inputs() {
		in, err := b.recode(fmt.Sprintf("%s (recode %d)", s.name, i), b.collections[id], out)
		if err != nil {
			return err
		}
		if in.signature != out.signature || in.Windows != out.Windows {
			return unsupported("a Flatten of collections with different coders")
		}
		inputs = append(inputs, b.streamOf(in))
	}
	out.becomes(b.addOp(s.name, s.name, &Flatten{}, inputs...).addOutput(s.name, out.Encoding))
	return nil
}

func (b *builder) addReshuffle(s step, in, out *collection) error {
	in, err := b.recode(s.name+" (recode)", in, out)
	if err != nil {
		return err
	}
	route := Spread
	if s.urn() == urnRedistributeByKey && in.Coder.Shape == element.Pair {
		route = ByKey
	}
	out.becomes(b.shuffle(s.name, s.name, b.streamOf(in), route))
	out.expand = in.expand
	return nil
}

func (b *builder) shuffle(name, step string, in *Stream, route Route) *Stream {
	return b.addOp(name, step, &Shuffle{Route: route}, in).addOutput(name, in.Encoding)
}

func (b *builder) group(name string, in, out *collection, spec *GroupByKey) (err error) {
	if in.Coder.Shape != element.Pair {
		return errors.New("its input is not a collection of key-value pairs")
	}
	if b.portable {
		// The groups are made of the input's bytes, whatever coder the output declares.
		parts := b.components.Coders[in.coderID].GetComponentCoderIds()
		if out.coderID, out.Coder, err = b.delimit(b.addCoder(urnKVCoder, parts[0], b.addCoder(urnIterableCoder, parts[1])), 0); err != nil {
			return err
		}
	}
	if spec.MergeWindows, err = b.windowMerger(name, in); err != nil {
		return err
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

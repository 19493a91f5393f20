package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/element"
)

func (b *builder) addParDo(s step) error {
	payload := &pipepb.ParDoPayload{}
	if err := proto.Unmarshal(s.GetSpec().GetPayload(), payload); err != nil {
		return fmt.Errorf("reading its payload: %w", err)
	}
	switch {
	case len(payload.GetStateSpecs()) > 0:
		return unsupported("user state")
	case len(payload.GetTimerFamilySpecs()) > 0:
		return unsupported("a timer")
	case payload.GetRequestsFinalization():
		return unsupported("bundle finalization")
	}
	mainName, err := mainInput(s, payload)
	if err != nil {
		return err
	}
	in := b.collections[s.GetInputs()[mainName]]

	splittable := payload.GetRestrictionCoderId() != ""
	switch {
	case payload.GetDoFn().GetUrn() == urnGoExpand:
		return b.withOneInput(s, func(in, out *collection) error {
			out.becomes(b.streamOf(in))
			out.expand = &step{name: s.name, PTransform: s.PTransform}
			return nil
		})
	case splittable:
		for _, out := range s.outputs() {
			if b.components.Pcollections[out].GetIsBounded() == pipepb.IsBounded_UNBOUNDED {
				return unsupported("an unbounded splittable DoFn")
			}
		}
		if in, err = b.splitRestrictions(s, payload, mainName, in); err != nil {
			return err
		}
		s = s.part("", urnProcessRestrictions, s.GetInputs(), s.GetOutputs())
		s.Inputs[mainName] = in.id
	case len(payload.GetSideInputs()) == 0:
		b.fuse(s, in)
		return nil
	}

	spec, stream := &Stage{Splittable: splittable}, b.streamOf(in)
	if len(payload.GetSideInputs()) > 0 {
		if spec.Sides, err = b.addSideInputs(s, payload, stream); err != nil {
			return err
		}
		stream = spec.Sides.Outputs[0]
	}
	b.startStage(s, in, stream, spec)
	return nil
}

func mainInput(s step, payload *pipepb.ParDoPayload) (string, error) {
	var names []string
	for local := range s.GetInputs() {
		if _, side := payload.GetSideInputs()[local]; !side {
			names = append(names, local)
		}
	}
	if len(names) != 1 {
		return "", fmt.Errorf("it has %d main inputs, and must have one", len(names))
	}
	return names[0], nil
}

// part returns a step that runs one phase of s's function.
func (s step) part(suffix, urn string, inputs, outputs map[string]string) step {
	return step{name: s.name + suffix, PTransform: &pipepb.PTransform{
		Spec:          &pipepb.FunctionSpec{Urn: urn, Payload: s.GetSpec().GetPayload()},
		Inputs:        maps.Clone(inputs),
		Outputs:       maps.Clone(outputs),
		EnvironmentId: s.GetEnvironmentId(),
		Annotations:   s.GetAnnotations(),
	}}
}

// phase fuses one phase of s after in. Its output is a new collection with the given coder.
func (b *builder) phase(s step, suffix, urn, inputName string, in *collection, coderID string) (*collection, error) {
	out, err := b.derive(s.name+suffix, coderID, in)
	if err != nil {
		return nil, err
	}
	b.fuse(s.part(suffix, urn, map[string]string{inputName: in.id}, map[string]string{"i0": out.id}), in)
	return out, nil
}

// splitRestrictions adds what comes before a splittable DoFn's real work: each
// element gets its restrictions, which are spread over the slots.
func (b *builder) splitRestrictions(s step, payload *pipepb.ParDoPayload, mainName string, in *collection) (*collection, error) {
	pairCoder := b.addCoder(urnKVCoder, b.declaredCoder(in), payload.GetRestrictionCoderId())
	paired, err := b.phase(s, " (pair)", urnPairWithRestriction, mainName, in, pairCoder)
	if err != nil {
		return nil, err
	}
	sized, err := b.phase(s, " (split)", urnSplitRestrictions, mainName, paired, b.addCoder(urnKVCoder, pairCoder, b.addCoder(urnDoubleCoder)))
	if err != nil {
		return nil, err
	}
	sized.becomes(b.shuffle(s.name+" (restrictions)", s.name, b.streamOf(sized), Spread))
	return sized, nil
}

func (b *builder) addSideInputs(s step, payload *pipepb.ParDoPayload, main *Stream) (*Op, error) {
	spec, inputs := &SideInputs{}, []*Stream{main}
	for _, local := range slices.Sorted(maps.Keys(payload.GetSideInputs())) {
		declared, side := payload.GetSideInputs()[local], b.collections[s.GetInputs()[local]]
		if side == nil {
			return nil, fmt.Errorf("its side input %q is not among its inputs", local)
		}
		view := View{ID: local}
		switch access := declared.GetAccessPattern().GetUrn(); access {
		case urnIterableView:
		case urnMultimapView:
			if view.Keyed = true; side.Coder.Shape != element.Pair {
				return nil, errors.New("it looks keys up in a side input that has none")
			}
		default:
			return nil, unsupported("the side input access " + access)
		}
		if err := b.checkGroupable(side); err != nil {
			return nil, fmt.Errorf("side input %s: %w", local, err)
		}
		var err error
		if view.Mapping, err = windowFn(declared.GetWindowMappingFn()); err != nil {
			return nil, err
		}
		spec.Views = append(spec.Views, view)
		inputs = append(inputs, b.shuffle(s.name+" (side input "+local+")", s.name, b.streamOf(side), Broadcast))
	}
	op := b.addOp(s.name+" (side inputs)", s.name, spec, inputs...)
	op.addOutput(op.Name, main.Encoding)
	return op, nil
}

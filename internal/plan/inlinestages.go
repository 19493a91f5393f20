package plan

import (
	"cmp"
	"errors"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
)

// inlineStage fills spec with a stage of one step that is no operator: an operator runs it for itself.
func (b *builder) inlineStage(s step, in, out *collection, spec *Stage) {
	b.startStage(s, in, &Stream{Encoding: in.Encoding}, spec)
	b.streamOf(out)
	b.plan.Ops = b.plan.Ops[:len(b.plan.Ops)-1]
}

// windowMerger returns the stage that merges a collection's windows, or nil if the SDK is not needed for that.
func (b *builder) windowMerger(name string, in *collection) (*Stage, error) {
	if in.Windowing.Fn.Kind != window.CustomMerging {
		return nil, nil
	}
	if in.Windows == element.GlobalWindows {
		return nil, errors.New("its window function merges, but has only the global window")
	}
	strategy := b.windowingOf(in.id)
	one := strategy.GetWindowCoderId()
	many := b.addCoder(urnIterableCoder, one)
	answer := b.addCoder(urnKVCoder, many, b.addCoder(urnIterableCoder, b.addCoder(urnKVCoder, one, many)))
	return b.windowStage(name+" (merge windows)", urnMergeWindows, unwrapPickle(strategy.GetWindowFn()), cmp.Or(strategy.GetEnvironmentId(), in.environment), many, answer)
}

// unwrapPickle returns a window function as a harness's merge transform reads it. Python wraps its pickle
// in a message, and that transform does not unwrap it, which goes unnoticed only for some lengths of pickle.
func unwrapPickle(fn *pipepb.FunctionSpec) *pipepb.FunctionSpec {
	var pickle wrapperspb.BytesValue
	if fn.GetUrn() != "beam:window_fn:pickled_python:v1" || proto.Unmarshal(fn.GetPayload(), &pickle) != nil {
		return fn
	}
	return &pipepb.FunctionSpec{Urn: fn.GetUrn(), Payload: pickle.GetValue()}
}

// mapWindows says how the view finds the window of side that a window of main reads.
func (b *builder) mapWindows(view *View, s step, mapping *pipepb.FunctionSpec, main, side *collection) (err error) {
	if view.Mapping, err = windowFn(mapping); err != nil || view.Mapping.Kind != window.CustomWindows {
		return err
	}
	view.Mapping = window.Fn{}
	switch kind := side.Windowing.Fn.Kind; {
	case !b.portable:
		return unsupported("the window function " + mapping.GetUrn())
	case side.Windows == element.GlobalWindows:
		return nil
	case kind == window.FixedWindows || kind == window.SlidingWindows:
		view.Mapping = side.Windowing.Fn
	}
	view.Mapper, err = b.windowStage(s.name+" (map windows of "+view.ID+")", urnMapWindows, mapping, s.GetEnvironmentId(),
		b.windowingOf(main.id).GetWindowCoderId(), b.windowingOf(side.id).GetWindowCoderId())
	return err
}

// windowStage plans one of Beam's transforms that apply fn to a question, with a nonce before it and before the answer.
func (b *builder) windowStage(name, urn string, fn *pipepb.FunctionSpec, environment, question, answer string) (*Stage, error) {
	payload, err := proto.Marshal(fn)
	if err != nil {
		return nil, err
	}
	const global = "weir:global"
	b.components.WindowingStrategies[global] = &pipepb.WindowingStrategy{
		WindowFn: &pipepb.FunctionSpec{Urn: urnGlobalWindows}, WindowCoderId: b.addCoder(urnGlobalWindowCoder),
		Trigger:     &pipepb.Trigger{Trigger: &pipepb.Trigger_Default_{Default: &pipepb.Trigger_Default{}}},
		MergeStatus: pipepb.MergeStatus_NON_MERGING, AccumulationMode: pipepb.AccumulationMode_DISCARDING, OutputTime: pipepb.OutputTime_END_OF_WINDOW,
		ClosingBehavior: pipepb.ClosingBehavior_EMIT_IF_NONEMPTY, OnTimeBehavior: pipepb.OnTimeBehavior_FIRE_IF_NONEMPTY,
	}
	declare := func(id, coder string) (*collection, error) {
		b.components.Pcollections[id] = &pipepb.PCollection{
			UniqueName: id, CoderId: b.addCoder(urnKVCoder, b.addCoder(urnBytesCoder), coder), WindowingStrategyId: global, IsBounded: pipepb.IsBounded_BOUNDED,
		}
		return b.declare(id)
	}
	in, err := declare(name+" in", question)
	if err != nil {
		return nil, err
	}
	out, err := declare(name+" out", answer)
	if err != nil {
		return nil, err
	}
	spec := &Stage{}
	b.inlineStage(step{name: name, PTransform: &pipepb.PTransform{
		Spec: &pipepb.FunctionSpec{Urn: urn, Payload: payload}, EnvironmentId: environment,
		Inputs: map[string]string{"i0": in.id}, Outputs: map[string]string{"i0": out.id},
	}}, in, out, spec)
	return spec, nil
}

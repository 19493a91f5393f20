package dofn

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
	"github.com/weirstream/weir/internal/compose/kv"
	"github.com/weirstream/weir/internal/compose/registry"
)

// An aggregate's function makes an accumulator of each element alone, under a guard. So a call that
// fails has touched no group, and Beam's Combine, which can emit no failure, is left only to merge.

// Aggregator is what weir.AggregateFn has declared, besides the function that gives a key and an accumulator.
type Aggregator struct {
	Key, Accumulator reflect.Type
	// Result is the weir.Windowed of those.
	Result reflect.Type
	Merge  func(a, b beam.T) beam.T
}

// Aggregators holds them.
var Aggregators = registry.Table[Aggregator]{}

// Aggregate is the part of a [Sender], a [Combiner] or a [Total] that knows the accumulators of one step.
type Aggregate struct {
	Name       string
	Aggregator string // key in Aggregators

	declared     Aggregator
	keys, values *codec.Codec
	flat         bool
	origins      origins // not for a Combiner
}

func (a *Aggregate) setup() (err error) {
	if a.declared, err = Aggregators.Lookup(a.Aggregator); err != nil {
		return (&guard.StepConfig{Name: a.Name}).Named(err)
	}
	a.keys, a.values, a.flat = codec.NewKey(a.declared.Key), codec.New(a.declared.Accumulator), codec.IsFlat(a.declared.Accumulator)
	return nil
}

// longestGroupKey leaves room for the largest accumulator in one element.
const longestGroupKey = 1 << 20

// pack encodes an accumulator that has memory of its own. A merge may change that, and each of the element's windows needs a copy.
func (a *Aggregate) pack(origin beam.X, key, accumulator beam.U) (encodedKey []byte, partial beam.U, err error) {
	s := share{count: 1, value: accumulator, by: a, origin: origin}
	if !a.flat {
		data, err := a.values.Append(nil, "the accumulator", accumulator)
		if err != nil {
			return nil, nil, err
		}
		s.value, s.history = nil, [][]byte{data}
	}
	encodedKey, err = a.keys.Append([]byte{}, "the key", key)
	if len(encodedKey) > longestGroupKey {
		err = failure.Unencodable(fmt.Sprintf("the key takes %d bytes, and the limit is %d", len(encodedKey), longestGroupKey))
	}
	return encodedKey, WrapPartial(Partial{share: s}), err
}

// open returns a share's accumulator, or why that is lost.
func (a *Aggregate) open(s share) (beam.T, error) {
	switch {
	case s.value != nil:
		return s.value, nil
	case s.isLost():
		return nil, decodeCause(s.cause)
	}
	return a.values.Decode("the group's accumulator", s.history[0])
}

// Total makes a weir.Windowed of each result of a [Combiner], and a failure of each share that is not in it. It has the outputs of a step with no origin.
type Total struct {
	// Config is for a failure, whose input is the group's key.
	Config    guard.StepConfig
	Aggregate Aggregate
	// Origin is that of the step's input, if it is tracked.
	Origin string `json:",omitempty"`

	guard  guard.Guard
	single guard.Guard // for the failure of a share of one element, which has an origin
	out    timedOutputs
	result beam.U // of the call in progress
}

func (fn *Total) parts() Step {
	step := stepWith(&fn.Config, outletOf(&fn.guard, &fn.Config), Outlet{&fn.single, NoOutput, NoOutput})
	declared := Aggregators[fn.Aggregate.Aggregator]
	step.Layout = Layout{"key": {Types: []reflect.Type{declared.Key}}, "accumulator": {Types: []reflect.Type{declared.Accumulator}}, "origin": OriginPart(fn.Origin)}
	return step
}

func (fn *Total) methods(failures FailureEmitter) map[string]reflectx.Func {
	fn.out = timedOutputs{demand: new(OutputDemand), failures: failures}
	methods := methodSet{}
	methods.add(hosted.SetupMethod, nil, fn.setup)
	methods.add(hosted.ProcessMethod, append([]reflect.Type{reflect.TypeFor[beam.Window](), beam.EventTimeType, bytesType, beam.TType}, fn.out.params()...), fn.processElement)
	return methods
}

func (fn *Total) setup(context.Context, []any) error {
	if err := fn.Aggregate.setup(); err != nil {
		return err
	}
	tracking := fn.Config
	tracking.Origin = fn.Origin
	if err := fn.single.Setup(tracking, guard.Function{In: fn.Aggregate.declared.Key}); err != nil {
		return err
	}
	fn.Aggregate.origins = originsOf(&tracking)
	return fn.guard.Setup(fn.Config, guard.Function{In: fn.Aggregate.declared.Key, Process: func(_ context.Context, _ beam.T, out []beam.U) ([]beam.U, error) {
		return append(out, fn.result), nil
	}})
}

func (fn *Total) processElement(ctx context.Context, args []any) error {
	at, a, partial := args[1].(beam.EventTime), &fn.Aggregate, UnwrapPartial(args[3])
	if partial.count == 0 {
		return nil // a pane with no new element
	}
	fn.out.emitters = args[4:]
	var value beam.T
	key, err := a.keys.Decode("the key", args[2].([]byte))
	for _, s := range partial.apart {
		fn.fail(ctx, at, key, s, decodeCause(s.cause))
	}
	switch {
	case err != nil:
	case partial.count == 1 && partial.apart != nil:
		err = decodeCause(partial.cause) // It has been merged with nothing, and may be the bad one.
	default:
		value, err = a.open(partial.share)
	}
	if err != nil {
		fn.fail(ctx, at, key, partial.share, err)
		return nil
	}
	var start, end time.Time
	if w, ok := args[0].(window.IntervalWindow); ok {
		start, end = w.Start.ToTime(), w.End.ToTime()
	}
	fn.result = kv.Join(a.declared.Result, key, value, start, end)
	outputs, err := fn.guard.Run(ctx, nil, key, func(record failure.Record) { fn.out.fail(at, record) })
	fn.out.emit(at, nil, outputs)
	return err
}

// fail makes the failure of a share. Its input is the group's key.
func (fn *Total) fail(ctx context.Context, at beam.EventTime, key beam.T, s share, cause error) {
	if s.count == 1 {
		origin := s.origin
		if origin == nil {
			origin, _ = fn.Aggregate.origins.decode(s.encodedOrigin) // The failure then says that it is unavailable.
		}
		fn.out.fail(at, fn.single.Reject(ctx, origin, key, cause))
		return
	}
	if own, ok := errors.AsType[*failure.OwnError](cause); ok {
		cause = &failure.OwnError{Type: own.Type, Message: fmt.Sprintf("%d elements of the group are in no result: %s", s.count, own.Message), Stack: own.Stack}
	}
	fn.out.fail(at, fn.guard.Reject(ctx, nil, key, cause))
}

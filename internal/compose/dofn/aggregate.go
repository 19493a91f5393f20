package dofn

import (
	"context"
	"encoding/json"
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
}

// Partial is an accumulator as Beam's Combine has it. The zero value stands for no element.
type Partial struct {
	// It has a value with its codec, or bytes that start with one of the kinds below.
	value beam.T
	codec *codec.Codec
	data  []byte
}

const (
	// soundPartial is followed by the accumulator.
	soundPartial = 1
	// spoiledPartial is followed by the JSON of a failure.OwnError.
	spoiledPartial = 2
)

// WrapPartial and UnwrapPartial convert to and from the type under which the root package has registered a Partial.
var (
	WrapPartial   func(Partial) beam.U
	UnwrapPartial func(beam.T) Partial
)

// Encode never fails. An accumulator that cannot be encoded spoils its group.
func (p Partial) Encode() []byte {
	if p.value == nil {
		return p.data
	}
	data, err := p.codec.Append([]byte{soundPartial}, "the group's accumulator", p.value)
	if err != nil {
		return spoiled(err).data
	}
	return data
}

// DecodePartial keeps the bytes until an [Aggregate] says what they are.
func DecodePartial(data []byte) Partial { return Partial{data: data} }

func spoiled(cause error) Partial {
	f := failure.New("", "", cause)
	text, _ := json.Marshal(failure.OwnError{Type: f.ExceptionType, Message: f.ExceptionMessage, Stack: f.StackTrace}) // Strings always encode.
	return Partial{data: append([]byte{spoiledPartial}, text...)}
}

func (a *Aggregate) setup() (err error) {
	if a.declared, err = Aggregators.Lookup(a.Aggregator); err != nil {
		return (&guard.StepConfig{Name: a.Name}).Named(err)
	}
	a.keys, a.values, a.flat = codec.NewKey(a.declared.Key), codec.New(a.declared.Accumulator), codec.IsFlat(a.declared.Accumulator)
	return nil
}

// pack encodes an accumulator that has memory of its own. A merge may change that, and each of the element's windows needs a copy.
func (a *Aggregate) pack(key, accumulator beam.U) (encodedKey []byte, partial beam.U, err error) {
	p := Partial{value: accumulator, codec: a.values}
	if !a.flat {
		p = Partial{}
		if p.data, err = a.values.Append([]byte{soundPartial}, "the accumulator", accumulator); err != nil {
			return nil, nil, err
		}
	}
	encodedKey, err = a.keys.Append([]byte{}, "the key", key)
	return encodedKey, WrapPartial(p), err
}

// open returns the accumulator of a Partial that stands for some element, or why its group is spoiled.
func (a *Aggregate) open(p Partial) (beam.T, error) {
	if p.value != nil {
		return p.value, nil
	}
	r := codec.Reader{Rest: p.data}
	if r.Byte() == soundPartial {
		return a.values.Decode("the group's accumulator", r.Rest)
	}
	cause := new(failure.OwnError)
	if json.Unmarshal(r.Rest, cause) != nil {
		return nil, codec.ErrDamaged
	}
	return nil, cause
}

// Combiner merges a step's accumulators for Beam's Combine.
type Combiner struct{ Aggregate }

// Setup must come first.
func (c *Combiner) Setup() error { return c.setup() }

// Merge never panics. If the user's function does, that spoils the group.
func (c *Combiner) Merge(a, b Partial) (merged Partial) {
	switch {
	case a.value == nil && len(a.data) == 0:
		return b
	case b.value == nil && len(b.data) == 0:
		return a
	}
	first, err := c.open(a)
	if err != nil {
		return spoiled(err)
	}
	second, err := c.open(b)
	if err != nil {
		return spoiled(err)
	}
	returned := false
	defer func() {
		if !returned {
			merged = spoiled(failure.Recovered(c.Name, recover()))
		}
	}()
	merged, returned = Partial{value: c.declared.Merge(first, second), codec: c.values}, true
	if merged.value == nil {
		return spoiled(failure.NilOutputError{})
	}
	return merged
}

// Total makes a weir.Windowed of each result of a [Combiner], or a failure if the group is spoiled. It has the outputs of a step with no origin.
type Total struct {
	// Config is for a failure, whose input is the group's key.
	Config    guard.StepConfig
	Aggregate Aggregate

	guard  guard.Guard
	out    timedOutputs
	result beam.U // of the call in progress
}

func (fn *Total) parts() Step {
	step := stepWith(&fn.Config, outletOf(&fn.guard, &fn.Config))
	declared := Aggregators[fn.Aggregate.Aggregator]
	step.Layout = Layout{"key": {Types: []reflect.Type{declared.Key}}, "accumulator": {Types: []reflect.Type{declared.Accumulator}}}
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
	return fn.guard.Setup(fn.Config, guard.Function{In: fn.Aggregate.declared.Key, Process: func(_ context.Context, _ beam.T, out []beam.U) ([]beam.U, error) {
		return append(out, fn.result), nil
	}})
}

func (fn *Total) processElement(ctx context.Context, args []any) error {
	at, a, partial := args[1].(beam.EventTime), &fn.Aggregate, UnwrapPartial(args[3])
	if partial.value == nil && len(partial.data) == 0 {
		return nil // a pane with no new element
	}
	fn.out.emitters = args[4:]
	var value beam.T
	key, err := a.keys.Decode("the key", args[2].([]byte))
	if err == nil {
		value, err = a.open(partial)
	}
	if err != nil {
		fn.out.fail(at, fn.guard.Reject(ctx, nil, key, err))
		return nil //nolint:nilerr // The error has become a failure.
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

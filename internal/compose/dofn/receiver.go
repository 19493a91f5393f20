package dofn

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// Receiver takes KVs of an encoded origin and an element, and has the usual outputs of a step that passes its elements on.
type Receiver struct {
	Config guard.StepConfig
	Demand OutputDemand
	// Encoded is set if the element is encoded too.
	Encoded bool `json:",omitempty"`

	guard   guard.Guard
	out     timedOutputs
	origins origins
	values  *codec.Codec
}

var bytesType = reflect.TypeFor[[]byte]()

func (fn *Receiver) parts() Step { return stepWith(&fn.Config, outletOf(&fn.guard, &fn.Config)) }

func (fn *Receiver) methods(failures FailureEmitter) map[string]reflectx.Func {
	fn.out = timedOutputs{demand: &fn.Demand, tracks: fn.Config.Origin != "", failures: failures}
	methods := methodSet{}
	methods.add(hosted.SetupMethod, nil, fn.setup)
	methods.add(hosted.ProcessMethod, append([]reflect.Type{beam.EventTimeType, bytesType, beam.TType}, fn.out.params()...), fn.processElement)
	return methods
}

func (fn *Receiver) setup(context.Context, []any) error {
	if err := setUpGuard(&fn.guard, fn.Config); err != nil {
		return err
	}
	fn.origins, fn.values = originsOf(&fn.Config), codec.New(fn.Config.Pass.T)
	return nil
}

func (fn *Receiver) processElement(ctx context.Context, args []any) error {
	at, in := args[0].(beam.EventTime), beam.T(args[2])
	fn.out.emitters = args[3:]
	origin, err := fn.origins.decode(args[1].([]byte))
	if fn.Encoded && err == nil {
		in, err = fn.values.Decode("the element", in.([]byte))
	}
	if err != nil {
		fn.out.fail(at, fn.guard.Reject(ctx, origin, in, err))
		return nil
	}
	outputs, err := fn.guard.Run(ctx, origin, in, func(record failure.Record) { fn.out.fail(at, record) })
	fn.out.emit(at, origin, outputs)
	return err
}

package dofn

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
)

// origins turns a step's origins into bytes, for where they cannot be the key of a KV. Its zero value is for a step that tracks none.
type origins struct{ codec *codec.Codec }

// originsOf must follow the Setup of a guard with the config, which has found the formatter.
func originsOf(config *guard.StepConfig) origins {
	if config.Origin == "" || config.Origin == failure.HistoryOrigin.Key {
		return origins{}
	}
	return origins{codec.New(failure.Formatters[config.Origin].ElementType())}
}

// OriginPart describes the stored origins that a declared formatter shows. Its key is empty if none is tracked.
func OriginPart(formatter string) Part {
	if formatter == "" {
		return Part{Kind: "none"}
	}
	return Part{Types: []reflect.Type{failure.Formatters[formatter].ElementType()}}
}

func (o origins) append(dst []byte, origin beam.X) ([]byte, error) {
	if o.codec == nil {
		return dst, nil
	}
	return o.codec.Append(dst, "the origin", origin)
}

func (o origins) decode(data []byte) (beam.X, error) {
	if o.codec == nil {
		return nil, nil
	}
	return o.codec.Decode("the origin", data)
}

// timedOutputs is the usual outputs of a DoFn whose elements have come with their origins as bytes.
type timedOutputs struct {
	demand   *OutputDemand
	tracks   bool
	failures FailureEmitter
	emitters []any // of the call in progress
}

func (o *timedOutputs) params() []reflect.Type {
	params := []reflect.Type{reflect.TypeFor[func(beam.EventTime, beam.U)](), o.failures.TimedType}
	if o.tracks {
		params = append(params, reflect.TypeFor[func(beam.EventTime, beam.X, beam.U)]())
	}
	return params
}

func (o *timedOutputs) fail(at beam.EventTime, record failure.Record) {
	o.failures.CallAt(o.emitters[FailuresOutput], at, record)
}

func (o *timedOutputs) emit(at beam.EventTime, origin beam.X, outputs []beam.U) {
	for _, out := range outputs {
		if o.demand.Pairs {
			o.emitters[PairsOutput].(func(beam.EventTime, beam.X, beam.U))(at, origin, out)
		}
		if o.demand.Values || !o.tracks {
			o.emitters[ValuesOutput].(func(beam.EventTime, beam.U))(at, out)
		}
	}
}

// outletOf is [usualOutlet] for a DoFn that may have other outputs in the place of the pairs.
func outletOf(g *guard.Guard, config *guard.StepConfig) Outlet {
	if config.Origin == "" {
		return Outlet{g, ValuesOutput, NoOutput}
	}
	return usualOutlet(g)
}

// Adopter gives their origins to the failures of a weir.TransformWithOrigins, and counts them.
type Adopter struct {
	Config guard.StepConfig

	reporter failure.Reporter
	origins  origins
}

// Setup must come first.
func (a *Adopter) Setup() (err error) {
	if a.reporter, err = failure.NewReporter(a.Config.Name, "", a.Config.Origin, nil); err != nil {
		return a.Config.Named(err)
	}
	a.origins = originsOf(&a.Config)
	return nil
}

// Adopt completes a failure. One whose origin is not among the step's goes on without.
func (a *Adopter) Adopt(ctx context.Context, encoded []byte, f *failure.Record) {
	origin, _ := a.origins.decode(encoded)
	a.reporter.Adopt(ctx, origin, f)
}

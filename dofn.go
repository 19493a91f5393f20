package weir

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

// These DoFns serve every function step. They are written over Beam's type variables (T
// is the input, U the output, X the origin) because registering a generic DoFn
// costs the compiler seconds and hundreds of megabytes for each pair of types.
func init() {
	registerDoFn(func(fn *plainFn) reflectx.Func { return (*plainCall)(fn) })
	registerDoFn(func(fn *entryFn) reflectx.Func { return (*entryCall)(fn) })
	registerDoFn(func(fn *trackedFn) reflectx.Func { return (*trackedCall)(fn) })
	register.Function2x0(noFailures)
	register.Emitter1[beam.U]()
	register.Emitter1[Failure]()
	register.Emitter2[beam.T, beam.U]()
	register.Emitter2[beam.X, beam.U]()
}

// demand says which of a tracking step's outputs have a consumer. The chain sets
// it after the ParDo is in the graph, which works because Beam serialises a DoFn
// only when the pipeline is submitted.
type demand struct {
	Values bool
	Pairs  bool
}

// plainFn runs a step with no origin.
type plainFn struct {
	Config stepConfig
	guard  guard
}

func (fn *plainFn) Setup() error { return fn.guard.setup(fn.Config) }

func (fn *plainFn) ProcessElement(ctx context.Context, in beam.T, emit func(beam.U), fail func(Failure)) error {
	outputs, err := fn.guard.run(ctx, nil, in, fail)
	for _, out := range outputs {
		emit(out)
	}
	return err
}

// entryFn runs the first step after WithOrigin, whose input is the origin.
type entryFn struct {
	Config stepConfig
	Entry  entry
	Demand demand
	guard  guard
}

func (fn *entryFn) Setup() error {
	err := fn.guard.setup(fn.Config)
	fn.guard.process = fn.Entry.wrap(fn.guard.process)
	return err
}

func (fn *entryFn) ProcessElement(ctx context.Context, in beam.T, emit func(beam.U), fail func(Failure), emitPair func(beam.T, beam.U)) error {
	outputs, err := fn.guard.run(ctx, in, in, fail)
	for _, out := range outputs {
		if fn.Demand.Pairs {
			emitPair(in, out)
		}
		if fn.Demand.Values {
			emit(out)
		}
	}
	return err
}

// trackedFn runs a later step. The origin is the key of a KV, so it is a
// reference within a fused stage and keeps its own coder between stages.
type trackedFn struct {
	Config stepConfig
	Demand demand
	guard  guard
}

func (fn *trackedFn) Setup() error { return fn.guard.setup(fn.Config) }

func (fn *trackedFn) ProcessElement(ctx context.Context, origin beam.X, in beam.T, emit func(beam.U), fail func(Failure), emitPair func(beam.X, beam.U)) error {
	outputs, err := fn.guard.run(ctx, origin, in, fail)
	for _, out := range outputs {
		if fn.Demand.Pairs {
			emitPair(origin, out)
		}
		if fn.Demand.Values {
			emit(out)
		}
	}
	return err
}

func noFailures(beam.T, func(Failure)) {}

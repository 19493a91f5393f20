package dofn

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// Plain runs a function step with no origin.
type Plain struct {
	Config guard.StepConfig
	step   function
}

func (fn *Plain) methods(failures FailureEmitter) map[string]reflectx.Func {
	return fn.step.methods(fn.Config, OriginEntry{}, failures, (*plainCall)(fn))
}

func (fn *Plain) process(ctx context.Context, in beam.T, emit func(beam.U), fail any) error {
	outputs, err := fn.step.guard.Run(ctx, nil, in, fn.step.failTo(fail))
	for _, out := range outputs {
		emit(out)
	}
	return err
}

// First runs the first function step after WithOrigin, whose input is the origin.
type First struct {
	Config guard.StepConfig
	Entry  OriginEntry
	Demand OutputDemand
	step   function
}

func (fn *First) methods(failures FailureEmitter) map[string]reflectx.Func {
	return fn.step.methods(fn.Config, fn.Entry, failures, (*firstCall)(fn))
}

func (fn *First) process(ctx context.Context, in beam.T, emit func(beam.U), fail any, emitPair func(beam.T, beam.U)) error {
	outputs, err := fn.step.guard.Run(ctx, in, in, fn.step.failTo(fail))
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

// Tracked runs a later function step. The origin is the key of a KV, so it is a
// reference within a fused stage and keeps its own coder between stages.
type Tracked struct {
	Config guard.StepConfig
	Demand OutputDemand
	step   function
}

func (fn *Tracked) methods(failures FailureEmitter) map[string]reflectx.Func {
	return fn.step.methods(fn.Config, OriginEntry{}, failures, (*trackedCall)(fn))
}

func (fn *Tracked) process(ctx context.Context, origin beam.X, in beam.T, emit func(beam.U), fail any, emitPair func(beam.X, beam.U)) error {
	outputs, err := fn.step.guard.Run(ctx, origin, in, fn.step.failTo(fail))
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

// function is a function step on a worker.
type function struct {
	guard    guard.Guard
	failures FailureEmitter
}

func (f *function) methods(config guard.StepConfig, entry OriginEntry, failures FailureEmitter, processElement reflectx.Func) map[string]reflectx.Func {
	f.failures = failures
	setup := func(context.Context, []any) error {
		fn, err := config.Function()
		if err != nil {
			return config.Named(err)
		}
		f.guard.SetOwner(functionOwner{fn, entry})
		return f.guard.Setup(config, entry.wrap(fn))
	}
	return map[string]reflectx.Func{
		hosted.SetupMethod:   method{name: hosted.SetupMethod, run: setup},
		hosted.ProcessMethod: processElement,
	}
}

// failTo returns the function through which the guard reaches Beam's emitter of failures.
func (f *function) failTo(emitter any) func(failure.Record) {
	return func(record failure.Record) { f.failures.Call(emitter, record) }
}

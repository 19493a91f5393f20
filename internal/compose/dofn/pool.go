package dofn

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// Pool runs a step that works on several elements at once: in concurrent calls, in batches or both.
// The calls run on other goroutines. All else stays on the bundle's, which does not end before they have.
type Pool struct {
	Config guard.StepConfig
	Entry  OriginEntry
	Hosted bool // The step's key is one of hosted.Blueprints.
	Paired bool // The input is a KV<origin, T>.
	Demand OutputDemand
	Fields json.RawMessage `json:",omitempty"`

	blueprint *hosted.Blueprint
	failures  FailureEmitter
	runner    Runner
	front     guard.Guard
	lanes     lanes
	lifetime  lifetime
	flight    *flight // nil between bundles
	outputs   []*emitter
}

func (fn *Pool) parts() Step { return stepWith(&fn.Config, usualOutlet(&fn.front)) }

// Check tells, at construction, whether the step can run in a pool.
func (fn *Pool) Check() error {
	b, err := blueprintOf(&fn.Config, fn.Hosted)
	switch {
	case err != nil:
		return err
	case len(b.Sides) > 0:
		return errors.New("a step with side inputs cannot make concurrent calls, since Beam serves those to one call at a time; " +
			"read them in an earlier step, or give this one weir.Concurrent(1)")
	case b.EmitsAtFinish:
		return errors.New("a DoFn whose FinishBundle takes an emitter cannot make concurrent calls, since its outputs may belong to any element; " +
			"make it a weir.BatchStructFn, or give it weir.Concurrent(1)")
	}
	return nil
}

func (fn *Pool) methods(failures FailureEmitter) map[string]reflectx.Func {
	methods := methodSet{}
	add := methods.add
	b, err := blueprintOf(&fn.Config, fn.Hosted)
	if err != nil {
		// As for a Host, only Setup can report it.
		report := func(context.Context, []any) error { return fn.Config.Named(err) }
		add(hosted.SetupMethod, nil, report)
		add(hosted.ProcessMethod, []reflect.Type{beam.TType}, report)
		return methods
	}
	fn.blueprint, fn.failures = b, failures

	var head []reflect.Type
	if b.Window { // This has Beam call once for each window. The emitters tell which.
		head = append(head, reflect.TypeFor[beam.Window]())
	}
	tail := []reflect.Type{reflect.TypeFor[placedOutput[beam.U]](), failures.Type}
	switch {
	case fn.Paired:
		head = append(head, beam.XType)
		tail = append(tail, reflect.TypeFor[placedPairOutput[beam.X]]())
	case fn.Config.Origin != "":
		tail = append(tail, reflect.TypeFor[placedPairOutput[beam.T]]())
	}

	add(hosted.SetupMethod, nil, fn.setup)
	add(hosted.StartBundleMethod, tail, fn.startBundle)
	add(hosted.ProcessMethod, slices.Concat(head, []reflect.Type{beam.TType}, tail), fn.processElement)
	add(hosted.FinishBundleMethod, tail, fn.finishBundle)
	add(hosted.TeardownMethod, nil, fn.teardown)
	return methods
}

func (fn *Pool) setup(ctx context.Context, _ []any) error {
	fn.lifetime = newLifetime()
	if fn.runner == nil {
		fn.runner = otherRunner{}
	}
	if err := fn.front.Setup(fn.Config, guard.Function{In: fn.blueprint.In}); err != nil {
		return err
	}
	return fn.lanes.setup(ctx, lane{config: &fn.Config, entry: fn.Entry, fields: fn.Fields, blueprint: fn.blueprint}, &fn.front)
}

func (fn *Pool) startBundle(ctx context.Context, emitters []any) error {
	fn.outputs = fn.outputs[:0]
	for _, e := range emitters {
		fn.outputs = append(fn.outputs, e.(*emitter))
	}
	fn.flight = newFlight(ctx, fn)
	return nil
}

func (fn *Pool) processElement(_ context.Context, args []any) error {
	if fn.blueprint.Window {
		args = args[1:]
	}
	e := &element{place: fn.outputs[ValuesOutput].here(), input: fn.runner.Input()}
	if fn.Config.Origin != "" {
		e.origin = args[0]
	}
	if fn.Paired {
		args = args[1:]
	}
	return fn.lifetime.endUnless(func() (err error) {
		if e.in, err = fn.front.Restore(args[0]); err != nil {
			return err
		}
		e.in = fn.front.WithHeaders(e.origin, e.in)
		return fn.flight.add(e)
	})
}

func (fn *Pool) finishBundle(ctx context.Context, _ []any) error {
	if err := fn.lifetime.endUnless(fn.flight.drain); err != nil {
		return err
	}
	if !fn.flight.leave() {
		// The lifetime has ended, so the runner must not give this DoFn another bundle.
		return fn.Config.Named(fn.flight.bundle.Err())
	}
	fn.flight = nil
	return fn.lanes.finishBundle(ctx)
}

func (fn *Pool) teardown(ctx context.Context, _ []any) error {
	if fn.flight != nil { // Its bundle has failed, perhaps in another step.
		fn.flight.leave()
		fn.lifetime.end()
	}
	return fn.lanes.teardown(ctx)
}

// settle ends an element whose calls are over, as outputs or as a failure.
func (fn *Pool) settle(ctx context.Context, e *element) error {
	current := fn.runner.Input()
	fn.runner.Return(e.input)
	succeeded, err := fn.front.Settle(ctx, e.origin, e.in, e.outcome, func(record failure.Record) {
		fn.failures.Call(placedEmitter{fn.outputs[FailuresOutput], e.place}, record)
	})
	if succeeded {
		fn.emit(e)
	}
	// This is not deferred: if a later step fails, the runner must still know for which input.
	fn.runner.Return(current)
	return err
}

func (fn *Pool) emit(e *element) {
	for i, out := range e.outcome.Outputs {
		at := e.place
		if i < len(e.times) {
			at.time = e.times[i]
		}
		if fn.Demand.Pairs {
			placedEmitter{fn.outputs[PairsOutput], at}.emit(e.origin, out)
		}
		if fn.Demand.Values || fn.Config.Origin == "" {
			placedEmitter{fn.outputs[ValuesOutput], at}.emit(out, nil)
		}
	}
}

package weir

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// guard runs one step's function and turns what goes wrong in it into a Failure.
//
// It must never emit while it can recover. Beam runs fused DoFns inside emit and
// reports their errors by panicking, so a recover around emit would blame this
// step for another's error and let the job succeed with data lost.
type guard struct {
	process processor
	outputs []beam.U      // reused, so that success allocates nothing
	streak  *atomic.Int64 // consecutive failures; nil without a limit

	name     string
	retry    retryPolicy
	limit    int64
	reporter reporter
}

// setup prepares the guard for the function that config names.
func (g *guard) setup(config stepConfig) error {
	process, err := processors.lookup(config.Step)
	if err != nil {
		return fmt.Errorf("weir: step %q: %w", config.Name, err)
	}
	return g.setupWith(config, process)
}

// setupWith prepares the guard for process, which a retry calls again with the
// same element.
func (g *guard) setupWith(config stepConfig, process processor) (err error) {
	g.name, g.process, g.retry = config.Name, process, config.Retry
	g.limit, g.streak = config.Limit.Max, config.Limit.streak(config.Name)
	if g.reporter, err = newReporter(config); err != nil {
		return fmt.Errorf("weir: step %q: %w", config.Name, err)
	}
	return nil
}

// run returns the outputs for in, which are valid until the next call, or reports
// a failure and returns none. An error must stop the job; it names the step.
func (g *guard) run(ctx context.Context, origin beam.X, in beam.T, fail func(Failure)) ([]beam.U, error) {
	if err := g.call(ctx, in); err != nil {
		if succeeded, stop := g.handle(ctx, origin, in, err, fail); !succeeded {
			return nil, stop
		}
	}
	// Reading first keeps the count's cache line shared between healthy goroutines.
	if g.streak != nil && g.streak.Load() != 0 {
		g.streak.Store(0)
	}
	return g.outputs, nil
}

// handle applies the policies to the error of a first attempt. Unless a retry
// succeeds, it either reports a failure or returns the error that stops the job.
func (g *guard) handle(ctx context.Context, origin beam.X, in beam.T, err error, fail func(Failure)) (succeeded bool, stop error) {
	attempts := int64(1)
	for ; attempts < g.retry.Attempts && hasMark(err, markTransient) && !hasMark(err, markFatal); attempts++ {
		if g.retry.wait(ctx, attempts); ctx.Err() != nil {
			break
		}
		if err = g.call(ctx, in); err == nil {
			return true, nil
		}
	}

	switch {
	case hasMark(err, markFatal):
		return false, fmt.Errorf("weir: step %q: fatal error: %w", g.name, err)
	case ctx.Err() != nil:
		// The bundle is being abandoned, which is no fault of the element.
		return false, fmt.Errorf("weir: step %q: %w, after the error: %w", g.name, ctx.Err(), err)
	case g.streak != nil && g.streak.Add(1) > g.limit:
		return false, fmt.Errorf("weir: step %q: more than %d elements in a row failed, which MaxConsecutiveFailures takes for an outage; the last error: %w", g.name, g.limit, err)
	}
	f := g.reporter.report(ctx, origin, in, err)
	if g.retry.Attempts > 0 {
		f.Attempts = attempts
	}
	fail(f)
	return false, nil
}

// call makes one attempt. Panic stacks are cut at this method, by its name.
func (g *guard) call(ctx context.Context, in beam.T) (err error) {
	returned := false
	defer func() {
		if !returned {
			err = g.interrupted(recover())
		}
	}()
	clear(g.outputs)
	g.outputs, err = g.process(ctx, in, g.outputs[:0])
	returned = true
	if err != nil {
		return err
	}
	for _, out := range g.outputs {
		switch value := reflect.ValueOf(out); value.Kind() {
		case reflect.Invalid, reflect.Pointer, reflect.Slice:
			if holdsNil(value) {
				return nilOutputError{}
			}
		case reflect.Struct:
			if _, ok := out.(keyed); ok && holdsNil(value) {
				return nilOutputError{}
			}
		default:
		}
	}
	return nil
}

// interrupted explains why the step's function did not return.
func (g *guard) interrupted(recovered any) error {
	refuseGoexit(recovered, fmt.Sprintf("step %q", g.name))
	_, stack := interruption()
	return &panicError{value: recovered, stack: stack}
}

// nilOutputError takes the place of an output that would fail the job in a coder.
type nilOutputError struct{}

func (nilOutputError) Error() string {
	return "an output is nil, or is a slice or KV with a nil in it, which Beam cannot encode; return an error, or drop the element with a filter or a flat-map"
}

// holdsNil reports whether value is a nil pointer or interface, or a slice or KV with one.
func holdsNil(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Pointer:
		return value.IsNil()
	case reflect.Interface:
		return holdsNil(value.Elem())
	case reflect.Struct:
		return isKV(value.Type()) && (holdsNil(value.Field(0)) || holdsNil(value.Field(1)))
	case reflect.Slice:
		element := value.Type().Elem()
		if kind := element.Kind(); kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || isKV(element) {
			for i := range value.Len() {
				if holdsNil(value.Index(i)) {
					return true
				}
			}
		}
	default:
	}
	return false
}

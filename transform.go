package weir

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

// Transform makes a step of any Beam transform that returns a collection of Out
// and a collection of failures. [Apply] calls expand with the step's scope, its
// name and its input; the transform's DoFns build failures with [NewFailure].
//
// Weir does not run such a step, so it catches no error in it, no [Option] applies
// to it, and it cannot keep an origin: call [Composer.WithoutOrigin] before it.
// Unlike other steps it may be made at any time.
func Transform[In, Out any](expand func(s beam.Scope, name string, in beam.PCollection) Result) Step[In, Out] {
	if expand == nil {
		return Step[In, Out]{stepSpec{declaration: declaration{err: errors.New("weir.Transform was given a nil function")}}}
	}
	return Step[In, Out]{stepSpec{transform: expand}}
}

func (c chain) applyTransform(name string, step stepSpec, in, out reflect.Type, options []Option) (chain, error) {
	switch {
	case c.origin != "":
		return c, errors.New("the origin cannot be kept through a weir.Transform; call WithoutOrigin before this step, or make it a weir.StructFn")
	case len(options) > 0:
		return c, errors.New("options do not apply to a weir.Transform, which handles its own errors; remove them")
	case len(step.sides) > 0:
		return c, errNoSideInputs
	}
	var config stepConfig
	if err := config.configure(in, c.options); err != nil || config.Input != "" {
		return c, errors.New("an InputFn is in force, and cannot mask the failures that a weir.Transform builds; " +
			"mask them in the transform, and call With(weir.DefaultInput()) before it")
	}
	if err := checkElementType(out); err != nil {
		return c, fmt.Errorf("its output type %w", err)
	}
	scope := c.scope.Scope(name)
	result := step.transform(scope, name, c.input())
	if err := checkHolds(result.Output, out); err != nil {
		return c, fmt.Errorf("its Output %w", err)
	}
	if err := checkHolds(result.Failures, reflect.TypeFor[Failure]()); err != nil {
		return c, fmt.Errorf("its Failures %w", err)
	}
	beam.ParDo0(scope, &countFn{Step: name}, result.Failures)
	c.tip = c.tip.after(name, result.Output, result.Failures)
	return c, nil
}

// checkHolds returns the rest of a sentence about a collection that is not one of t.
func checkHolds(elements beam.PCollection, t reflect.Type) error {
	if !elements.IsValid() {
		return fmt.Errorf("is not set; it must be a collection of %v", t)
	}
	if elements.Type().Type() != t {
		return fmt.Errorf("holds %v; it must be a collection of %v", elements.Type(), t)
	}
	return nil
}

func init() { register.DoFn2x0[context.Context, Failure](&countFn{}) }

// countFn gives a Transform the counter that every other step has.
type countFn struct{ Step string }

func (fn *countFn) ProcessElement(ctx context.Context, f Failure) {
	publish(ctx, failureCounter(fn.Step), &f)
}

package weir

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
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

func (c chain) applyTransform(name string, step stepSpec, out reflect.Type, options []Option) (chain, error) {
	switch {
	case c.origin != "":
		return c, errors.New("the origin cannot be kept through a weir.Transform; call WithoutOrigin before this step, or make it a weir.StructFn")
	case len(options) > 0:
		return c, errors.New("options do not apply to a weir.Transform, which handles its own errors; remove them")
	case len(step.sides) > 0:
		return c, errNoSideInputs
	}
	if err := checkElementType(out); err != nil {
		return c, fmt.Errorf("its output type %w", err)
	}
	result := step.transform(c.scope.Scope(name), name, c.input())
	if err := checkHolds(result.Output, out); err != nil {
		return c, fmt.Errorf("its Output %w", err)
	}
	if err := checkHolds(result.Failures, reflect.TypeFor[Failure]()); err != nil {
		return c, fmt.Errorf("its Failures %w", err)
	}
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

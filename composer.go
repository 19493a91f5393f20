package weir

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Composer is a chain of steps whose current elements have type T. Start one
// with [Of], extend it with [Apply] and end it with [Composer.Result]. Each call
// leaves the composer that it was given usable, so a chain can branch.
type Composer[T any] struct {
	chain *chain
}

// Result is the end of a chain.
type Result struct {
	// Output holds the last step's outputs, as plain values without their origin.
	Output beam.PCollection
	// Failures holds a [Failure] for each element that failed in any step, in that
	// element's window and with its event time.
	Failures beam.PCollection
}

// Of starts a chain on a collection of T. Its steps are added to the scope s.
func Of[T any](s beam.Scope, elements beam.PCollection) Composer[T] {
	want := reflect.TypeFor[T]()
	switch {
	case !s.IsValid():
		panic(fmt.Errorf("weir: Of[%v]: the scope is not valid; use the pipeline's Root or a scope made from it", want))
	case !elements.IsValid():
		panic(fmt.Errorf("weir: Of[%v]: the collection is not valid; pass the output of a transform", want))
	case elements.Type().Type() != want:
		panic(fmt.Errorf("weir: Of[%v]: the collection holds %v; the type argument must be its element type", want, elements.Type()))
	}
	return Composer[T]{&chain{scope: s, values: elements}}
}

// WithOrigin makes the current elements the origins of all that follows: the
// failures of later steps also carry the origin that their input came from, as
// text made by origin. Failures of earlier steps are not affected, and a second
// call starts tracking anew.
//
// The origin is a reference, not a copy. A step that changes a pointer, slice or
// map input in place also changes what a later failure shows as its origin.
func (c Composer[T]) WithOrigin(origin Origin[T]) Composer[T] {
	next, err := c.chain.withOrigin(origin.declaration)
	if err != nil {
		panic(fmt.Errorf("weir: WithOrigin: %w", err))
	}
	return Composer[T]{next}
}

// With gives options to every later step. Earlier steps are not affected.
func (c Composer[T]) With(opts ...Option) Composer[T] {
	next, err := c.chain.with(opts)
	if err != nil {
		panic(fmt.Errorf("weir: With: %w", err))
	}
	return Composer[T]{next}
}

// Apply adds a step to a chain. The name becomes the name of the step's Beam
// transform and the PipelineStep of its failures. It must be unique in the chain
// and must not be empty or contain "/". The options apply to this step alone.
func Apply[In, Out any](c Composer[In], name string, step Step[In, Out], opts ...Option) Composer[Out] {
	next, err := c.chain.apply(name, step.declaration, reflect.TypeFor[In](), reflect.TypeFor[Out](), opts)
	if err != nil {
		panic(fmt.Errorf("weir: step %q: %w", name, err))
	}
	return Composer[Out]{next}
}

// Result returns the last step's output and the failures of all steps.
func (c Composer[T]) Result() Result {
	if c.chain == nil {
		panic(fmt.Errorf("weir: Result: %w", errNoChain))
	}
	return Result{Output: c.chain.output(), Failures: c.chain.allFailures()}
}

var errNoChain = errors.New("the Composer is a zero value; start a chain with weir.Of")

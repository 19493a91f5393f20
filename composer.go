package weir

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose"
)

// Composer is a chain of steps whose current elements have type T. Start one
// with [Of], extend it with [Apply] and end it with [Composer.Result]. Each call
// leaves the composer that it was given usable, so a chain can branch.
type Composer[T any] struct {
	chain compose.Chain
}

func (c Composer[T]) erased() compose.Chain { return c.chain }

// Result is the end of a chain.
type Result struct {
	// Output holds the last step's outputs, as plain values without their origin.
	Output beam.PCollection
	// Failures holds a [Failure] for each element that failed in any step, in that
	// element's window and with its event time. If the steps leave them
	// with different windowing, they are all in the global window.
	Failures beam.PCollection
}

// Of starts a chain on a collection of T. Its steps are added to the scope s. For
// keyed collections there are [OfKV] and [OfGroups].
func Of[T any](s beam.Scope, elements beam.PCollection) Composer[T] {
	return Composer[T]{compose.Of(shells, s, elements, reflect.TypeFor[T]())}
}

// WithOrigin makes the current elements the origins of all that follows: the
// failures of later steps also carry the origin that their input came from, as
// text made by origin. Failures of earlier steps are not affected, and a second
// call starts tracking anew.
//
// The origin is a reference, not a copy. A step that changes a pointer, slice or
// map input in place also changes what a later failure shows as its origin, and
// so what a replay would send. [Composer.WithCopiedOrigin] prevents that.
func (c Composer[T]) WithOrigin(origin Origin[T]) Composer[T] {
	return Composer[T]{c.chain.WithOrigin(origin.declaration)}
}

// WithCopiedOrigin is [Composer.WithOrigin] for steps that change their input in
// place. The next step gets a copy of each element, made with the element's Beam
// coder, so no step can reach the origin. An element that its coder cannot copy
// is a failure of that step.
func (c Composer[T]) WithCopiedOrigin(origin Origin[T]) Composer[T] {
	return Composer[T]{c.chain.WithCopiedOrigin(origin.declaration)}
}

// WithoutOrigin ends the tracking of origins, as a step that cannot keep them
// requires. Failures of earlier steps keep theirs.
func (c Composer[T]) WithoutOrigin() Composer[T] {
	return Composer[T]{c.chain.WithoutOrigin()}
}

// With gives options to every later step. Earlier steps are not affected.
func (c Composer[T]) With(opts ...Option) Composer[T] {
	return Composer[T]{c.chain.With(guardOptions(opts))}
}

// Apply adds a step to a chain. The name becomes the name of the step's Beam
// transform and the PipelineStep of its failures. It must be unique in the chain
// and must not be empty, contain "/" or start with "weir.". The options apply to
// this step alone.
func Apply[In, Out any](c Composer[In], name string, step Step[In, Out], opts ...Option) Composer[Out] {
	return Composer[Out]{c.chain.Apply(name, step.step, reflect.TypeFor[In](), reflect.TypeFor[Out](), guardOptions(opts))}
}

// Reshuffle adds a [beam.Reshuffle] under a name that follows the rules of
// [Apply]. Each element takes its origin along.
func (c Composer[T]) Reshuffle(name string) Composer[T] {
	return Composer[T]{c.chain.Reshuffle(name)}
}

// Result returns the last step's output and the failures of all steps. A second
// call returns the same collections.
func (c Composer[T]) Result() Result { return Result(c.chain.Result()) }

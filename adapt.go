package weir

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/hosted"
	"github.com/weirstream/weir/internal/compose/registry"
	"github.com/weirstream/weir/internal/compose/typecheck"
)

// AdaptFn declares a step that runs fn, a function written for [beam.ParDo]. An
// error or a panic gives a [Failure], and drops what fn emitted for that element.
//
// fn must have one main input and one output, returned or emitted. A keyed input
// or output is a [KV] on the chain's side, and a group is a KV of a slice. fn may
// take a context, the pane, the window, the event time and side inputs, which
// come from [Step.WithSideInputs], and may set the event time of its outputs.
// State, timers, restrictions and bundle finalization are refused.
func AdaptFn[In, Out any](fn any) Step[In, Out] {
	b, err := hosted.AdaptFn(fn, reflect.TypeFor[In](), reflect.TypeFor[Out]())
	return Step[In, Out]{compose.HostedStep(declareHosted("AdaptFn", b, err))}
}

// AdaptDoFn is [AdaptFn] for F, a pointer to a structural DoFn. It returns the
// function that makes a step from a configured F:
//
//	var parse = weir.AdaptDoFn[string, Order, *parseFn]()
//
//	weir.Apply(c, "Parse", parse(&parseFn{Separator: *separator}))
//
// Errors of its lifecycle methods go to the runner with the step's name. If its
// FinishBundle takes an emitter, the step cannot keep an origin.
func AdaptDoFn[In, Out, F any]() func(F) Step[In, Out] {
	b, err := hosted.AdaptDoFn(reflect.TypeFor[F](), reflect.TypeFor[In](), reflect.TypeFor[Out]())
	d := declareHosted("AdaptDoFn", b, err)
	return func(config F) Step[In, Out] { return Step[In, Out]{compose.ConfiguredStep(d, reflect.ValueOf(config))} }
}

// WithSideInputs returns a step from [AdaptFn] or [AdaptDoFn] with a collection
// for each side input of its function, in the order of the parameters.
func (s Step[In, Out]) WithSideInputs(sides ...beam.PCollection) Step[In, Out] {
	return Step[In, Out]{s.step.WithSideInputs(sides)}
}

// Transform makes a step of any Beam transform that returns a collection of Out
// and a collection of failures. [Apply] calls expand with the step's scope, its
// name and its input; the transform's DoFns build failures with [NewFailure].
//
// Weir does not run such a step, so it catches no error in it, no [Option] applies
// to it, and it cannot keep an origin: call [Composer.WithoutOrigin] before it, or
// use [TransformWithOrigins].
// Unlike other steps it may be made at any time.
func Transform[In, Out any](expand func(s beam.Scope, name string, in beam.PCollection) Result) Step[In, Out] {
	return newTransform[In, Out]("Transform", expand, false)
}

// TransformWithOrigins is [Transform] for a transform that passes origins through. Its input is
// Beam's KV<[]byte, In>, whose key is the element's origin in an opaque form, and empty if
// none is tracked. Its Output must be KV<[]byte, Out> and its Failures KV<[]byte, Failure>,
// each with the key of the input that it came from. Those failures then get their origins.
//
// The keys are plain bytes, so the transform may keep them in its own structs and state.
// Make the step at package level, unless other steps declare both In and Out.
func TransformWithOrigins[In, Out any](expand func(s beam.Scope, name string, in beam.PCollection) Result) Step[In, Out] {
	if !beam.Initialized() {
		registerTypes(reflect.TypeFor[In](), reflect.TypeFor[Out]())
	}
	return newTransform[In, Out]("TransformWithOrigins", expand, true)
}

func newTransform[In, Out any](constructor string, expand func(beam.Scope, string, beam.PCollection) Result, passesOrigins bool) Step[In, Out] {
	if expand == nil {
		return Step[In, Out]{compose.RefusedStep(registry.NilFunction(constructor))}
	}
	typecheck.Declare(reflect.TypeFor[In]())
	typecheck.Declare(reflect.TypeFor[Out]())
	return Step[In, Out]{compose.TransformStep(func(s beam.Scope, name string, in beam.PCollection) compose.Result {
		return compose.Result(expand(s, name, in))
	}, passesOrigins)}
}

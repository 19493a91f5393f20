package weir

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Step turns elements of type In into elements of type Out, or into failures.
// Make one with [MapFn], [FlatMapFn], [FilterFn], [StructFn], [AdaptFn],
// [AdaptDoFn] or [Transform], and use it with [Apply].
//
// Declare steps at package level or in an init function: that is how their
// functions reach a worker in another process. Declaring a step registers its
// element types with Beam. Its function may be called from several goroutines.
type Step[In, Out any] struct {
	stepSpec
}

// stepSpec is a Step without its types.
type stepSpec struct {
	declaration declaration

	hosted bool               // The key is one of blueprints, not of processors.
	fields json.RawMessage    // the configuration of a hosted struct
	sides  []beam.PCollection // the side inputs of a hosted step

	transform func(beam.Scope, string, beam.PCollection) Result
}

// processor is a step with its types erased. It appends the outputs for one
// element to out, and they count only if it returns no error. It never emits,
// which lets a panic be pinned on the step and on nothing downstream of it.
type processor func(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error)

// MapFn declares a step that gives one output for each element. An error or a
// panic gives a [Failure] instead.
func MapFn[In, Out any](fn func(In) (Out, error)) Step[In, Out] {
	return newStep[In, Out]("MapFn", fn == nil, func(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
		value, err := fn(in.(In))
		if err != nil {
			return out, err
		}
		return append(out, value), nil
	})
}

// FlatMapFn declares a step that gives any number of outputs for each element.
// An error or a panic gives one [Failure] and no output.
func FlatMapFn[In, Out any](fn func(In) ([]Out, error)) Step[In, Out] {
	return newStep[In, Out]("FlatMapFn", fn == nil, func(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
		values, err := fn(in.(In))
		if err != nil {
			return out, err
		}
		for _, value := range values {
			out = append(out, value)
		}
		return out, nil
	})
}

// FilterFn declares a step that keeps the elements for which fn returns true.
// False drops the element with no failure. An error or a panic gives a [Failure].
func FilterFn[T any](fn func(T) (bool, error)) Step[T, T] {
	return newStep[T, T]("FilterFn", fn == nil, func(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
		keep, err := fn(in.(T))
		if err != nil || !keep {
			return out, err
		}
		return append(out, in), nil
	})
}

func newStep[In, Out any](constructor string, isNil bool, process processor) Step[In, Out] {
	return Step[In, Out]{stepSpec{declaration: processors.declare(constructor, isNil, process, reflect.TypeFor[In](), reflect.TypeFor[Out]())}}
}

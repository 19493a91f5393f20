package weir

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/dofn"
)

// Windowed is the result of an [AggregateFn] step for one key and window. Between workers, the key and the value each keep their own coder.
type Windowed[K, V any] struct {
	Key   K
	Value V
	// The window is from Start up to, not including, End. They are in UTC, and zero for the global window.
	Start, End time.Time
}

// AggregateFn declares an aggregate by key, and returns the function that makes a step of its windows:
//
//	var revenue = weir.AggregateFn(
//		func(o Order) (string, int64, error) { return o.Country, o.Amount, nil },
//		func(a, b int64) int64 { return a + b })
//
//	weir.Apply(orders, "Revenue", revenue(window.NewFixedWindows(time.Minute)))
//
// one gives an element's key, and the accumulator of that element alone. If it fails, the element is a [Failure]
// and its group goes on without it. So is an element that is too late, as for [Composer.WindowInto].
//
// merge makes one accumulator of two, in any order and mostly before the shuffle. It may change and return either.
// If it panics in either order, the two stay apart. The result is then that of the most elements which did merge, if any, and each
// other accumulator is a Failure whose input is the key. It has an origin if it is that of one element.
//
// By default a group's result comes once, when its window closes. With a trigger among the options, or
// [AllowedLateness], each further one is the whole result so far. Results have no origin.
func AggregateFn[In any, K comparable, A any](one func(In) (K, A, error), merge func(a, b A) A) func(windows *window.Fn, opts ...beam.WindowIntoOption) Step[In, Windowed[K, A]] {
	function := declareFunction[In, Windowed[K, A]]("AggregateFn", one == nil, func(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
		key, accumulator, err := one(in.(In))
		return append(out, key, accumulator), err
	})
	aggregator := declare(dofn.Aggregators, "AggregateFn", merge == nil, dofn.Aggregator{
		Key: reflect.TypeFor[K](), Accumulator: reflect.TypeFor[A](), Result: reflect.TypeFor[Windowed[K, A]](),
		Merge: func(a, b beam.T) beam.T { return merge(a.(A), b.(A)) },
	})
	return func(windows *window.Fn, opts ...beam.WindowIntoOption) Step[In, Windowed[K, A]] {
		return Step[In, Windowed[K, A]]{compose.AggregateStep(function, aggregator, windows, opts)}
	}
}

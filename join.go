package weir

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/registry"
)

// Joiner says which elements of two streams match, and what a matching pair gives. Make one with
// [JoinFn], give it a span of time, and use it with [Join], [LeftJoin] or [OuterJoin].
type Joiner[L, R, Out any] struct {
	joiner compose.Joiner
}

// JoinFn declares the keys of a join's two sides, and the function of a matching pair. Declare it at package level, like a [Step].
func JoinFn[L, R any, K comparable, Out any](leftKey func(L) K, rightKey func(R) K, pair func(L, R) (Out, error)) Joiner[L, R, Out] {
	return Joiner[L, R, Out]{compose.Joiner{
		Keys: [2]registry.Declaration{declareKey("JoinFn", leftKey), declareKey("JoinFn", rightKey)},
		Pair: declarePair("JoinFn", pair == nil, func(left L, right R, _ bool) (Out, error) { return pair(left, right) }),
	}}
}

// declarePair declares a function of an element and its partner, which it may lack.
func declarePair[In, Partner, Out any](constructor string, isNil bool, pair func(In, Partner, bool) (Out, error)) registry.Declaration {
	fn := guard.Function{In: reflect.TypeFor[In](), Partner: reflect.TypeFor[Partner](), Out: reflect.TypeFor[Out]()}
	fn.Process = func(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
		partner, found := keyed.CallOf(ctx).Partner.(Partner)
		value, err := pair(in.(In), partner, found)
		if err != nil {
			return out, err
		}
		return append(out, value), nil
	}
	return declare(guard.Functions, constructor, isNil, fn, fn.In, fn.Partner, fn.Out)
}

// Within matches elements whose event times are at most d apart, either way.
func (j Joiner[L, R, Out]) Within(d time.Duration) Joiner[L, R, Out] { return j.Between(-d, d) }

// Between matches a left element with the right ones whose event times are from earliest to latest after its own,
// both included. Between(0, time.Hour) takes those of the following hour, and Between(-time.Hour, 0) those of the one before.
func (j Joiner[L, R, Out]) Between(earliest, latest time.Duration) Joiner[L, R, Out] {
	j.joiner.HasSpan, j.joiner.Earliest, j.joiner.Latest = true, earliest, latest
	return j
}

// Join adds a step that gives one output for each matching pair of a left and a right element, as soon as
// both have come. The output has the later of their event times and the left one's origin, and is in the global
// window. If the pair's function fails, that is one [Failure] of the left element, and both count as matched.
//
// An element's span closes when the watermark passes the last time at which a partner could be. It is then
// freed, or with its partner, and if it has had none it is dropped, or with [FailUnmatched] is a Failure. An element
// that comes behind the watermark is a Failure of the type "weir.lateError"; see [AllowedLateness].
//
// The name follows the rules of [Apply]. The failures of each side follow the options of its chain and opts, and the outputs
// continue the left chain. An [InputFn] of the right chain stays in force too.
func Join[L, R, Out any](left Composer[L], right Composer[R], name string, on Joiner[L, R, Out], opts ...Option) Composer[Out] {
	pairs, _ := compose.Join([2]compose.Chain{left.chain, right.chain}, name, on.joiner, 0, guardOptions(opts))
	return Composer[Out]{pairs}
}

// LeftJoin is [Join] that also returns the left elements that have had no partner. Each comes once its span has closed, with that time as its event time.
func LeftJoin[L, R, Out any](left Composer[L], right Composer[R], name string, on Joiner[L, R, Out], opts ...Option) (pairs Composer[Out], unmatched Composer[L]) {
	matched, rest := compose.Join([2]compose.Chain{left.chain, right.chain}, name, on.joiner, 1, guardOptions(opts))
	return Composer[Out]{matched}, Composer[L]{rest[keyed.Left]}
}

// OuterJoin is [LeftJoin] that also returns the right elements that have had no partner, with their own origins.
func OuterJoin[L, R, Out any](left Composer[L], right Composer[R], name string, on Joiner[L, R, Out], opts ...Option) (pairs Composer[Out], onlyLeft Composer[L], onlyRight Composer[R]) {
	matched, rest := compose.Join([2]compose.Chain{left.chain, right.chain}, name, on.joiner, 2, guardOptions(opts))
	return Composer[Out]{matched}, Composer[L]{rest[keyed.Left]}, Composer[R]{rest[keyed.Right]}
}

// FailUnmatched makes a [Failure] of the type "weir.unmatchedError" of each element that a [LookupFn]
// step, a [Join] or a [LeftJoin] would drop because it has no row or no partner.
func FailUnmatched() Option { return Option{guard.FailUnmatched()} }

// AllowedLateness lets a step with state take elements up to d behind its watermark. One that is later is a
// [Failure] of the type "weir.lateError". Only Weir's Go runner tells a step the watermark.
//
//   - A join closes each span d later. Its default is zero.
//   - An [AggregateFn] step gives a window's result again after each late element. Its default is zero.
//   - A [DedupeFn] step remembers each key d longer. Its default is the span.
//   - A [KeyedFn] step takes every element by default, however late.
func AllowedLateness(d time.Duration) Option { return Option{guard.AllowedLateness(d)} }

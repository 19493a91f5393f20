//go:build unix

package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
)

// The three steps. They do next to nothing, so that the plumbing is what is measured.

func increment(n int64) (int64, error) { return n + 1, nil }
func double(n int64) (int64, error)    { return 2 * n, nil }
func negate(n int64) (int64, error)    { return -n, nil }

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

var (
	origin = weir.OriginFn(decimal)
	steps  = []weir.Step[int64, int64]{weir.MapFn(increment), weir.MapFn(double), weir.MapFn(negate)}
)

// chain adds the three steps to a pipeline.
type chain func(s beam.Scope, in beam.PCollection) weir.Result

func compose(c weir.Composer[int64], options ...weir.Option) weir.Result {
	for i, step := range steps {
		c = weir.Apply(c, fmt.Sprint("Step", i), step, options...)
	}
	return c.Result()
}

func composed(s beam.Scope, in beam.PCollection) weir.Result {
	return compose(weir.Of[int64](s, in))
}

func composedWithOrigin(s beam.Scope, in beam.PCollection) weir.Result {
	return compose(weir.Of[int64](s, in).WithOrigin(origin))
}

func composedWithTimeout(s beam.Scope, in beam.PCollection) weir.Result {
	return compose(weir.Of[int64](s, in), weir.Timeout(time.Minute))
}

// The same by hand: typed, registered functions that catch errors and panics. With
// the origin, the first attaches it and the last drops it, so no ParDo is added.

func init() {
	register.Function3x0(incrementByHand)
	register.Function3x0(doubleByHand)
	register.Function3x0(negateByHand)
	register.Function3x0(incrementAndAttach)
	register.Function4x0(doubleAndCarry)
	register.Function4x0(negateAndDrop)
	register.Emitter1[int64]()
	register.Emitter2[int64, int64]()
}

func byHand(s beam.Scope, in beam.PCollection) weir.Result {
	return parDos(s, in, incrementByHand, doubleByHand, negateByHand)
}

func byHandWithOrigin(s beam.Scope, in beam.PCollection) weir.Result {
	return parDos(s, in, incrementAndAttach, doubleAndCarry, negateAndDrop)
}

func parDos(s beam.Scope, in beam.PCollection, doFns ...any) weir.Result {
	failures := make([]beam.PCollection, len(doFns))
	for i, doFn := range doFns {
		in, failures[i] = beam.ParDo2(s, doFn, in)
	}
	return weir.Result{Output: in, Failures: beam.Flatten(s, failures...)}
}

func incrementByHand(n int64, emit func(int64), fail func(weir.Failure)) {
	if out, ok := try(increment, 0, n, fail); ok {
		emit(out)
	}
}

func doubleByHand(n int64, emit func(int64), fail func(weir.Failure)) {
	if out, ok := try(double, 0, n, fail); ok {
		emit(out)
	}
}

func negateByHand(n int64, emit func(int64), fail func(weir.Failure)) {
	negateAndDrop(0, n, emit, fail)
}

func incrementAndAttach(n int64, emit func(int64, int64), fail func(weir.Failure)) {
	if out, ok := try(increment, n, n, fail); ok {
		emit(n, out)
	}
}

func doubleAndCarry(origin, n int64, emit func(int64, int64), fail func(weir.Failure)) {
	if out, ok := try(double, origin, n, fail); ok {
		emit(origin, out)
	}
}

func negateAndDrop(origin, n int64, emit func(int64), fail func(weir.Failure)) {
	if out, ok := try(negate, origin, n, fail); ok {
		emit(out)
	}
}

func try(step func(int64) (int64, error), origin, n int64, fail func(weir.Failure)) (int64, bool) {
	out, err := recovering(step, n)
	if err != nil {
		fail(weir.Failure{InputElement: decimal(n), OriginElement: decimal(origin), ExceptionMessage: err.Error(), Timestamp: time.Now()})
	}
	return out, err == nil
}

func recovering(step func(int64) (int64, error), n int64) (out int64, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return step(n)
}

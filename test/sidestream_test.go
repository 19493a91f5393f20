package test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
)

func init() { declare(withSide, withPairs, keyByParity) }

func withSide(n int, side func(*int) bool) string { return fmt.Sprint(n, " sees ", sortedText(side)) }

func withPairs(n int, side func(*int, *int) bool) string {
	var pairs []string
	for k, v := 0, 0; side(&k, &v); {
		pairs = append(pairs, fmt.Sprint(k, "=", v))
	}
	slices.Sort(pairs)
	return fmt.Sprint(n, " sees ", pairs)
}

func keyByParity(n int) (int, int) { return n % 2, n }

func TestMainInputWaitsForItsOwnSideWindowWhileOtherBranchesGoOn(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(12, "main", 2), arrive(6, "main", 1), arrive(2, "side", 10), arrive(3, "other", 101),
			watermarkTo(9), arrive(9, "side", 20), arrive(11, "side", 30), watermarkTo(10), arrive(13, "other", 102),
			arrive(14, "side", 40), watermarkTo(20), arrive(21, "other", 103))
		joined := beam.ParDo(j.s, withSide, fixed(j.s, 5*time.Second, j.valuesOf("main", in)), side(tenSeconds(j.s, j.valuesOf("side", in))))
		order := j.trace(joined, beam.Reshuffle(j.s, j.valuesOf("other", in)))
		j.expectTimed(joined, "1 sees [10 20] @6 [5,10)", "2 sees [30 40] @12 [10,15)")
		j.run()
		order.require("101", "1 sees [10 20]", "102", "2 sees [30 40]", "103")
	})
}

func TestWaitingMainInputIsNotMadeLate(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "main", 1, 2), watermarkTo(30), arrive(40, "side", 10), watermarkTo(60))
		sums := beam.ParDo(j.s, plusSingleton, tenSeconds(j.s, j.valuesOf("main", in)), side(fixed(j.s, time.Minute, j.valuesOf("side", in))))
		j.expectTimed(beam.Combine(j.s, add, sums), "23 @9.999 [0,10)")
		j.requireDrops(j.run(), 0, 0)
	})
}

func TestATriggeredSideInputIsReadyAtItsFirstPaneAndThenUpdates(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "main", 100), arrive(1, "side", 1), arrive(1, "side", 2),
			arrive(1, "side", 4), arrive(1, "main", 200), arrive(1, "side", 8), arrive(1, "main", 300))
		main := j.valuesOf("main", in)
		discarding := globally(j.s, j.valuesOf("side", in), every(2))
		accumulating := globally(j.s, j.valuesOf("side", in), every(2), beam.PanesAccumulate())

		j.expect(beam.ParDo(j.s, withSide, main, side(discarding)), "100 sees [1 2]", "200 sees [1 2]", "300 sees [4 8]")
		j.expect(beam.ParDo(j.s, withSide, main, side(accumulating)), "100 sees [1 2]", "200 sees [1 2]", "300 sees [1 2 4 8]")
		j.expect(beam.ParDo(j.s, plusSingleton, main, side(beam.Combine(j.s, add, discarding))), "103", "203", "312")
		j.expect(beam.ParDo(j.s, plusSingleton, main, side(beam.Combine(j.s, add, accumulating))), "103", "203", "315")
		j.run()
	})
}

func TestALaterPaneOfASideInputReplacesOnlyItsOwnKey(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "side", 1), arrive(1, "side", 2), arrive(1, "main", 0), arrive(1, "side", 5), arrive(1, "main", 1))
		pairs := globally(j.s, beam.ParDo(j.s, keyByParity, j.valuesOf("side", in)), trigger.Always(), beam.PanesAccumulate())
		for _, sums := range []beam.PCollection{beam.CombinePerKey(j.s, add, pairs), beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, pairs))} {
			j.expect(beam.ParDo(j.s, withPairs, j.valuesOf("main", in), side(sums)), "0 sees [0=2 1=1]", "1 sees [0=2 1=6]")
			j.expect(beam.ParDo(j.s, lookUp, j.valuesOf("main", in), side(sums)), "0: [2]", "1: [6]")
		}
		j.run()
	})
}

func TestATriggeredSideWindowWithoutAPaneIsEmptyOnceItCloses(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "main", 1), arrive(11, "main", 2), arrive(21, "main", 3), arrive(12, "side", 7, 8), arrive(22, "side", 9), watermarkTo(30))
		joined := beam.ParDo(j.s, withSide, tenSeconds(j.s, j.valuesOf("main", in)), side(tenSeconds(j.s, j.valuesOf("side", in), beam.Trigger(every(2)))))
		j.expect(joined, "1 sees []", "2 sees [7 8]", "3 sees [9]")
		j.run()
	})
}

func TestASideWindowTakesLateElementsOnlyUntilItExpires(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "side", 1), arrive(1, "main", 100), watermarkTo(11), arrive(2, "side", 2), arrive(2, "main", 200),
			watermarkTo(20), arrive(3, "side", 4), arrive(3, "main", 300))
		lenient := tenSeconds(j.s, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())
		j.expect(beam.ParDo(j.s, withSide, j.valuesOf("main", lenient), side(j.valuesOf("side", lenient))), "100 sees [1]", "200 sees [1 2]")
		j.requireDrops(j.run(), 2, 0)
	})
}

func TestALatePaneOfACombineReplacesASingletonSideInput(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "side", 1), arrive(1, "main", 100), watermarkTo(11), arrive(2, "side", 2), arrive(2, "main", 200))
		lenient := tenSeconds(j.s, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())
		j.expect(beam.ParDo(j.s, plusSingleton, j.valuesOf("main", lenient), side(beam.Combine(j.s, add, j.valuesOf("side", lenient)))), "101", "203")
		j.run()
	})
}

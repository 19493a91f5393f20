package model

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(withSide, withPairs, keyByParity) }

func withSide(n int, side func(*int) bool) string {
	return fmt.Sprint(n, " sees ", steps.SortedText(side))
}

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
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(12, "main", 2), script.Arrive(6, "main", 1), script.Arrive(2, "side", 10), script.Arrive(3, "other", 101),
			script.WatermarkTo(9), script.Arrive(9, "side", 20), script.Arrive(11, "side", 30), script.WatermarkTo(10), script.Arrive(13, "other", 102),
			script.Arrive(14, "side", 40), script.WatermarkTo(20), script.Arrive(21, "other", 103))
		joined := beam.ParDo(j.S, withSide, steps.Fixed(j.S, 5*time.Second, valuesOf(j.S, "main", in)), steps.Side(steps.TenSeconds(j.S, valuesOf(j.S, "side", in))))
		order := j.Trace(joined, beam.Reshuffle(j.S, valuesOf(j.S, "other", in)))
		j.ExpectTimed(joined, "1 sees [10 20] @6 [5,10)", "2 sees [30 40] @12 [10,15)")
		j.Run()
		requireOrder(j, order, "101", "1 sees [10 20]", "102", "2 sees [30 40]", "103")
	})
}

func TestWaitingMainInputIsNotMadeLate(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "main", 1, 2), script.WatermarkTo(30), script.Arrive(40, "side", 10), script.WatermarkTo(60))
		sums := beam.ParDo(j.S, steps.PlusSingleton, steps.TenSeconds(j.S, valuesOf(j.S, "main", in)), steps.Side(steps.Fixed(j.S, time.Minute, valuesOf(j.S, "side", in))))
		j.ExpectTimed(beam.Combine(j.S, steps.Add, sums), "23 @9.999 [0,10)")
		j.RequireDrops(j.Run(), 0, 0)
	})
}

func TestATriggeredSideInputIsReadyAtItsFirstPaneAndThenUpdates(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "main", 100), script.Arrive(1, "side", 1), script.Arrive(1, "side", 2),
			script.Arrive(1, "side", 4), script.Arrive(1, "main", 200), script.Arrive(1, "side", 8), script.Arrive(1, "main", 300))
		main := valuesOf(j.S, "main", in)
		discarding := steps.Globally(j.S, valuesOf(j.S, "side", in), every(2))
		accumulating := steps.Globally(j.S, valuesOf(j.S, "side", in), every(2), beam.PanesAccumulate())

		j.Expect(beam.ParDo(j.S, withSide, main, steps.Side(discarding)), "100 sees [1 2]", "200 sees [1 2]", "300 sees [4 8]")
		j.Expect(beam.ParDo(j.S, withSide, main, steps.Side(accumulating)), "100 sees [1 2]", "200 sees [1 2]", "300 sees [1 2 4 8]")
		j.Expect(beam.ParDo(j.S, steps.PlusSingleton, main, steps.Side(beam.Combine(j.S, steps.Add, discarding))), "103", "203", "312")
		j.Expect(beam.ParDo(j.S, steps.PlusSingleton, main, steps.Side(beam.Combine(j.S, steps.Add, accumulating))), "103", "203", "315")
		j.Run()
	})
}

func TestALaterPaneOfASideInputReplacesOnlyItsOwnKey(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "side", 1), script.Arrive(1, "side", 2), script.Arrive(1, "main", 0), script.Arrive(1, "side", 5), script.Arrive(1, "main", 1))
		pairs := steps.Globally(j.S, beam.ParDo(j.S, keyByParity, valuesOf(j.S, "side", in)), trigger.Always(), beam.PanesAccumulate())
		for _, sums := range []beam.PCollection{beam.CombinePerKey(j.S, steps.Add, pairs), beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, pairs))} {
			j.Expect(beam.ParDo(j.S, withPairs, valuesOf(j.S, "main", in), steps.Side(sums)), "0 sees [0=2 1=1]", "1 sees [0=2 1=6]")
			j.Expect(beam.ParDo(j.S, steps.LookUp, valuesOf(j.S, "main", in), steps.Side(sums)), "0: [2]", "1: [6]")
		}
		j.Run()
	})
}

func TestATriggeredSideWindowWithoutAPaneIsEmptyOnceItCloses(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "main", 1), script.Arrive(11, "main", 2), script.Arrive(21, "main", 3), script.Arrive(12, "side", 7, 8), script.Arrive(22, "side", 9), script.WatermarkTo(30))
		joined := beam.ParDo(j.S, withSide, steps.TenSeconds(j.S, valuesOf(j.S, "main", in)), steps.Side(steps.TenSeconds(j.S, valuesOf(j.S, "side", in), beam.Trigger(every(2)))))
		j.Expect(joined, "1 sees []", "2 sees [7 8]", "3 sees [9]")
		j.Run()
	})
}

func TestASideWindowTakesLateElementsOnlyUntilItExpires(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "side", 1), script.Arrive(1, "main", 100), script.WatermarkTo(11), script.Arrive(2, "side", 2), script.Arrive(2, "main", 200),
			script.WatermarkTo(20), script.Arrive(3, "side", 4), script.Arrive(3, "main", 300))
		lenient := steps.TenSeconds(j.S, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())
		j.Expect(beam.ParDo(j.S, withSide, valuesOf(j.S, "main", lenient), steps.Side(valuesOf(j.S, "side", lenient))), "100 sees [1]", "200 sees [1 2]")
		j.RequireDrops(j.Run(), 2, 0)
	})
}

func TestALatePaneOfACombineReplacesASingletonSideInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "side", 1), script.Arrive(1, "main", 100), script.WatermarkTo(11), script.Arrive(2, "side", 2), script.Arrive(2, "main", 200))
		lenient := steps.TenSeconds(j.S, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())
		j.Expect(beam.ParDo(j.S, steps.PlusSingleton, valuesOf(j.S, "main", lenient), steps.Side(beam.Combine(j.S, steps.Add, valuesOf(j.S, "side", lenient)))), "101", "203")
		j.Run()
	})
}

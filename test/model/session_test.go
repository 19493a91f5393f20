package model

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(inAChain, inTwoBursts) }

func TestSessionsMergeForEachKeyInWhateverOrderElementsCome(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := steps.Sessions(j.S, j.Play(
			script.Arrive(18, "bridged", 1), script.Arrive(0, "bridged", 2), script.Arrive(9, "bridged", 4), script.Arrive(50, "bridged", 8),
			script.Arrive(9, "backwards", 1), script.Arrive(5, "backwards", 2), script.Arrive(7, "backwards", 4),
			script.Arrive(0, "touching", 1), script.Arrive(10, "touching", 2)))
		j.ExpectTimed(beam.GroupByKey(j.S, in), "bridged: [1 2 4] @27.999 [0,28)", "bridged: [8] @59.999 [50,60)",
			"backwards: [1 2 4] @18.999 [5,19)", "touching: [1] @9.999 [0,10)", "touching: [2] @19.999 [10,20)")
		j.ExpectTimed(beam.CombinePerKey(j.S, steps.Add, in), "bridged: 7 @27.999 [0,28)", "bridged: 8 @59.999 [50,60)",
			"backwards: 7 @18.999 [5,19)", "touching: 1 @9.999 [0,10)", "touching: 2 @19.999 [10,20)")
		j.Run()
	})
}

func TestASessionClosesAtItsMergedEndAndNotBefore(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := steps.Sessions(j.S, j.Play(
			script.Arrive(0, "a", 1), script.Arrive(8, "a", 2), script.WatermarkTo(12), script.Arrive(15, "a", 4), script.WatermarkTo(25),
			script.Arrive(3, "a", 8), script.Arrive(20, "a", 16)))
		j.Expect(steps.Panes(j.S, in), "a [0,25) [1 2 4] on-time 0/0 last", "a [20,30) [16] on-time 0/0 last")
		j.Expect(steps.SummedPanes(j.S, in), "a [0,25) 7 on-time 0/0 last", "a [20,30) 16 on-time 0/0 last")
		j.RequireDrops(j.Run(), 2, 0)
	})
}

func TestALateElementJoinsOrBridgesSessionsThatHaveNotExpired(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(0, "a", 1), script.Arrive(18, "a", 2), script.WatermarkTo(30), script.Arrive(9, "a", 4), script.Arrive(25, "a", 8), script.WatermarkTo(200), script.Arrive(26, "a", 16))
		lateness := beam.AllowedLateness(time.Minute)
		j.ExpectTimed(beam.GroupByKey(j.S, steps.Sessions(j.S, in, lateness, beam.PanesAccumulate())),
			"a: [1] @9.999 [0,10)", "a: [2] @27.999 [18,28)", "a: [1 2 4] @27.999 [0,28)", "a: [1 2 4 8] @34.999 [0,35)")
		j.ExpectTimed(beam.CombinePerKey(j.S, steps.Add, steps.Sessions(j.S, in, lateness)),
			"a: 1 @9.999 [0,10)", "a: 2 @27.999 [18,28)", "a: 4 @27.999 [0,28)", "a: 8 @34.999 [0,35)")
		j.RequireDrops(j.Run(), 2, 0)
	})
}

func TestMergingSessionsAddsUpTheirTriggersCounts(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(0, "a", 1), script.Arrive(18, "a", 2), script.Arrive(9, "a", 4), script.Arrive(20, "a", 8))
		early := beam.Trigger(trigger.AfterEndOfWindow().EarlyFiring(trigger.AfterCount(3)))
		j.ExpectTimed(beam.GroupByKey(j.S, steps.Sessions(j.S, in, early)), "a: [1 2 4] @27.999 [0,28)", "a: [8] @29.999 [0,30)")
		j.ExpectTimed(beam.CombinePerKey(j.S, steps.Add, steps.Sessions(j.S, in, early, beam.PanesAccumulate())), "a: 7 @27.999 [0,28)", "a: 15 @29.999 [0,30)")
		j.Run()
	})
}

func TestMergedSessionsKeepTheEarlierProcessingTimeFiring(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(18, "a", 1), script.Elapse(40*time.Minute), script.Arrive(0, "a", 2), script.Arrive(9, "a", 4), script.Elapse(30*time.Minute), script.Arrive(9, "a", 8))
		hourly := beam.Trigger(trigger.Repeat(trigger.AfterProcessingTime().PlusDelay(time.Hour)))
		j.Expect(steps.Panes(j.S, steps.Sessions(j.S, in, hourly)), "a [0,28) [1 2 4] early 0", "a [0,28) [8] on-time 1/0 last")
		j.Run()
	})
}

// inTwoBursts puts even numbers in the first 9 seconds and odd ones 18 seconds later. Only 0 falls between.
func inTwoBursts(n int) (beam.EventTime, string, int) {
	if n == 0 {
		return 13_000, "a", n
	}
	return beam.EventTime(n%2*18_000 + n%9*1000), "a", n
}

func TestLargeSessionsMergeWithoutLosingAValue(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := steps.Sessions(j.S, beam.ParDo(j.S, inTwoBursts, steps.Numbers(j.S, steps.ManyInts)))
		want := fmt.Sprintf("a: %d @35.999 [0,36)", steps.ManyInts*(steps.ManyInts-1)/2)
		j.ExpectTimed(beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, in)), want)
		j.ExpectTimed(beam.CombinePerKey(j.S, steps.Add, in), want)
		j.Run()
	})
}

func TestSessionsWorkWithAJoinAnAccumulatorAndASecondGrouping(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		left := steps.Sessions(j.S, events(j.S, event{"a", 1, 0}, event{"a", 2, 18}))
		right := steps.Sessions(j.S, events(j.S, event{"a", 6, 9}))
		j.ExpectTimed(beam.CoGroupByKey(j.S, left, right), "a: [1 2] [6] @27.999 [0,28)")
		both := beam.Reshuffle(j.S, beam.Flatten(j.S, left, right))
		j.ExpectTimed(stats.MeanPerKey(j.S, both), "a: 3 @27.999 [0,28)")
		j.ExpectTimed(beam.GroupByKey(j.S, beam.CombinePerKey(j.S, steps.Add, both)), "a: [9] @27.999 [0,28)")
		j.Run()
	})
}

// inAChain puts the even numbers 18 seconds apart, and each odd one halfway between.
func inAChain(n int) (beam.EventTime, string, int) { return beam.EventTime(n * 9000), "a", n }

func TestHundredsOfSessionsOfOneKeyCanBeBridged(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		var evens, odds []any
		for n := range 300 {
			evens, odds = append(evens, 2*n), append(odds, (2*n*7+1)%600)
		}
		in := beam.ParDo(j.S, inAChain, j.TestStream(script.Elements(0, evens...), script.Elements(0, odds...)))
		j.ExpectTimed(beam.CombinePerKey(j.S, steps.Add, steps.Sessions(j.S, in)), "a: 179700 @5400.999 [0,5401)")
		j.Run()
	})
}

package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"
)

func init() { declare(inAChain, inTwoBursts) }

// sessions end after ten quiet seconds.
func sessions(s beam.Scope, col beam.PCollection, opts ...beam.WindowIntoOption) beam.PCollection {
	return beam.WindowInto(s, window.NewSessions(10*time.Second), col, opts...)
}

func TestSessionsMergeForEachKeyInWhateverOrderElementsCome(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := sessions(j.s, j.play(
			arrive(18, "bridged", 1), arrive(0, "bridged", 2), arrive(9, "bridged", 4), arrive(50, "bridged", 8),
			arrive(9, "backwards", 1), arrive(5, "backwards", 2), arrive(7, "backwards", 4),
			arrive(0, "touching", 1), arrive(10, "touching", 2)))
		j.expectTimed(beam.GroupByKey(j.s, in), "bridged: [1 2 4] @27.999 [0,28)", "bridged: [8] @59.999 [50,60)",
			"backwards: [1 2 4] @18.999 [5,19)", "touching: [1] @9.999 [0,10)", "touching: [2] @19.999 [10,20)")
		j.expectTimed(beam.CombinePerKey(j.s, add, in), "bridged: 7 @27.999 [0,28)", "bridged: 8 @59.999 [50,60)",
			"backwards: 7 @18.999 [5,19)", "touching: 1 @9.999 [0,10)", "touching: 2 @19.999 [10,20)")
		j.run()
	})
}

func TestASessionClosesAtItsMergedEndAndNotBefore(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := sessions(j.s, j.play(
			arrive(0, "a", 1), arrive(8, "a", 2), watermarkTo(12), arrive(15, "a", 4), watermarkTo(25),
			arrive(3, "a", 8), arrive(20, "a", 16)))
		j.expect(panes(j.s, in), "a [0,25) [1 2 4] on-time 0/0 last", "a [20,30) [16] on-time 0/0 last")
		j.expect(summedPanes(j.s, in), "a [0,25) 7 on-time 0/0 last", "a [20,30) 16 on-time 0/0 last")
		j.requireDrops(j.run(), 2, 0)
	})
}

func TestALateElementJoinsOrBridgesSessionsThatHaveNotExpired(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(0, "a", 1), arrive(18, "a", 2), watermarkTo(30), arrive(9, "a", 4), arrive(25, "a", 8), watermarkTo(200), arrive(26, "a", 16))
		lateness := beam.AllowedLateness(time.Minute)
		j.expectTimed(beam.GroupByKey(j.s, sessions(j.s, in, lateness, beam.PanesAccumulate())),
			"a: [1] @9.999 [0,10)", "a: [2] @27.999 [18,28)", "a: [1 2 4] @27.999 [0,28)", "a: [1 2 4 8] @34.999 [0,35)")
		j.expectTimed(beam.CombinePerKey(j.s, add, sessions(j.s, in, lateness)),
			"a: 1 @9.999 [0,10)", "a: 2 @27.999 [18,28)", "a: 4 @27.999 [0,28)", "a: 8 @34.999 [0,35)")
		j.requireDrops(j.run(), 2, 0)
	})
}

func TestMergingSessionsAddsUpTheirTriggersCounts(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(0, "a", 1), arrive(18, "a", 2), arrive(9, "a", 4), arrive(20, "a", 8))
		early := beam.Trigger(trigger.AfterEndOfWindow().EarlyFiring(trigger.AfterCount(3)))
		j.expectTimed(beam.GroupByKey(j.s, sessions(j.s, in, early)), "a: [1 2 4] @27.999 [0,28)", "a: [8] @29.999 [0,30)")
		j.expectTimed(beam.CombinePerKey(j.s, add, sessions(j.s, in, early, beam.PanesAccumulate())), "a: 7 @27.999 [0,28)", "a: 15 @29.999 [0,30)")
		j.run()
	})
}

func TestMergedSessionsKeepTheEarlierProcessingTimeFiring(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(18, "a", 1), elapse(40*time.Minute), arrive(0, "a", 2), arrive(9, "a", 4), elapse(30*time.Minute), arrive(9, "a", 8))
		hourly := beam.Trigger(trigger.Repeat(trigger.AfterProcessingTime().PlusDelay(time.Hour)))
		j.expect(panes(j.s, sessions(j.s, in, hourly)), "a [0,28) [1 2 4] early 0", "a [0,28) [8] on-time 1/0 last")
		j.run()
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
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := sessions(j.s, beam.ParDo(j.s, inTwoBursts, numbers(j.s, streamed)))
		want := fmt.Sprintf("a: %d @35.999 [0,36)", streamed*(streamed-1)/2)
		j.expectTimed(beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, in)), want)
		j.expectTimed(beam.CombinePerKey(j.s, add, in), want)
		j.run()
	})
}

func TestSessionsWorkWithAJoinAnAccumulatorAndASecondGrouping(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		left := sessions(j.s, events(j.s, event{"a", 1, 0}, event{"a", 2, 18}))
		right := sessions(j.s, events(j.s, event{"a", 6, 9}))
		j.expectTimed(beam.CoGroupByKey(j.s, left, right), "a: [1 2] [6] @27.999 [0,28)")
		both := beam.Reshuffle(j.s, beam.Flatten(j.s, left, right))
		j.expectTimed(stats.MeanPerKey(j.s, both), "a: 3 @27.999 [0,28)")
		j.expectTimed(beam.GroupByKey(j.s, beam.CombinePerKey(j.s, add, both)), "a: [9] @27.999 [0,28)")
		j.run()
	})
}

// inAChain puts the even numbers 18 seconds apart, and each odd one halfway between.
func inAChain(n int) (beam.EventTime, string, int) { return beam.EventTime(n * 9000), "a", n }

func TestHundredsOfSessionsOfOneKeyCanBeBridged(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		var evens, odds []any
		for n := range 300 {
			evens, odds = append(evens, 2*n), append(odds, (2*n*7+1)%600)
		}
		in := beam.ParDo(j.s, inAChain, j.testStream(elements(0, evens...), elements(0, odds...)))
		j.expectTimed(beam.CombinePerKey(j.s, add, sessions(j.s, in)), "a: 179700 @5400.999 [0,5401)")
		j.run()
	})
}

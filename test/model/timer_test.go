package model

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(describeTexts, underKeyA) }

func TestEventTimeTimersFireInOrderAsTheWatermarkPassesThem(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1), script.WatermarkTo(4), script.Arrive(4, "mark", 100), script.WatermarkTo(7.5), script.Arrive(8, "mark", 200))
		fired := steps.Timers(j.S, in, steps.TimerPlans{"1": {
			{Family: "red", Tag: "x", At: 7}, {Family: "blue", Tag: "x", At: 6}, {Family: "red", At: 5}, {Family: "blue", Tag: "y", At: 9},
		}})
		order := j.Trace(fired, valuesOf(j.S, "mark", in))
		j.ExpectTimed(fired, "a red/ @5", "a blue/x @6", "a red/x @7", "a blue/y @9")
		j.Run()
		requireOrder(j, order, "100", "a red/", "a blue/x", "a red/x", "200", "a blue/y")
	})
}

func TestATimerBelongsToItsKeyAndWindowAndKeepsOnlyItsLastSetting(t *testing.T) {
	const set, earlier, later, cancel = 1, 2, 3, 4
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "kept", set), script.Arrive(61, "kept", cancel), script.Arrive(1, "sooner", set), script.Arrive(1, "sooner", earlier),
			script.Arrive(1, "put-off", set), script.Arrive(1, "put-off", later), script.Arrive(1, "cleared", set), script.Arrive(1, "cleared", cancel),
			script.Arrive(1, "cleared-at-once", set, cancel), script.Arrive(1, "revived", set), script.Arrive(1, "revived", cancel, later))
		j.ExpectTimed(steps.Timers(j.S, steps.Fixed(j.S, time.Minute, in), steps.TimerPlans{
			"1": {{Family: "red", Tag: "x", At: 5}},
			"2": {{Family: "red", Tag: "x", At: 3}},
			"3": {{Family: "red", Tag: "x", At: 8}, {Family: "red", Tag: "y", Clear: true}, {Family: "blue", Tag: "x", Clear: true}},
			"4": {{Family: "red", Tag: "x", Clear: true}},
		}), "kept red/x @5 [0,60)", "sooner red/x @3 [0,60)", "put-off red/x @8 [0,60)", "revived red/x @8 [0,60)")
		j.Run()
	})
}

func TestTimersSetAndClearedByTimersTakeEffectInOrder(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		fired := steps.Timers(j.S, j.Play(script.Arrive(1, "a", 1), script.WatermarkTo(100)), steps.TimerPlans{
			"1": {
				{Family: "red", Tag: "first", At: 10}, {Family: "red", Tag: "fourth", At: 40}, {Family: "red", Tag: "last", At: 41},
				{Family: "blue", Tag: "cleared", At: 42}, {Family: "blue", Tag: "fifth", At: 50},
			},
			"red/first":   {{Family: "blue", Tag: "second", At: 20}},
			"blue/second": {{Family: "red", Tag: "third", At: 30}},
			"red/fourth":  {{Family: "blue", Tag: "cleared", Clear: true}, {Family: "red", Tag: "last", At: 60}},
		})
		order := j.Trace(fired)
		j.ExpectTimed(fired, "a red/first @10", "a blue/second @20", "a red/third @30", "a red/fourth @40", "a blue/fifth @50", "a red/last @60")
		j.Run()
		requireOrder(j, order, "a red/first", "a blue/second", "a red/third", "a red/fourth", "a blue/fifth", "a red/last")
	})
}

func TestATimersOutputTimestampHoldsTheWatermarkUntilItFiresOrIsCleared(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "a", 1), script.WatermarkTo(40), script.Arrive(40, "mark", 100), script.WatermarkTo(51), script.Arrive(51, "mark", 200),
			script.Elapse(2*time.Hour), script.Arrive(52, "mark", 300), script.Arrive(52, "a", 2), script.Arrive(53, "mark", 400))
		fired := steps.Timers(j.S, in, steps.TimerPlans{
			"1": {
				{Family: "red", At: 50, Hold: 2}, {Family: "wall", After: time.Hour, Hold: 12},
				{Family: "blue", At: 900, Hold: 22}, {Family: "red", Tag: "behind", At: 25},
			},
			"2": {{Family: "blue", Clear: true}},
		})
		groups := beam.ParDo(j.S, describeTexts, beam.GroupByKey(j.S, beam.AddFixedKey(j.S, steps.TenSeconds(j.S, fired))))
		order := j.Trace(groups, valuesOf(j.S, "mark", in))
		j.RequireDrops(j.Run(), 0, 0)
		requireOrder(j, order, "100", "[a red/] [0,10)", "200", "[a wall/] [10,20)", "300", "[a red/behind] [20,30)", "400")
	})
}

func describeTexts(w beam.Window, _ int, texts func(*string) bool) string {
	return steps.SortedText(texts) + steps.WindowText(w)
}

func TestATimerBeyondItsWindowsExpiryIsDroppedAndCounted(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := steps.TenSeconds(j.S, j.Play(script.Arrive(1, "a", 1)), beam.AllowedLateness(5*time.Second))
		j.Expect(steps.Timers(j.S, in, steps.TimerPlans{"1": {{Family: "red", At: 14.999, Hold: 9}, {Family: "blue", At: 15, Hold: 9}}}), "a red/")
		j.RequireDrops(j.Run(), 1, 0)
	})
}

func TestProcessingTimeTimersFollowATestStreamsClockFromTheWallClockOn(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "a", 1), script.Arrive(1, "a", 2), script.Elapse(30*time.Minute), script.Arrive(1, "mark", 100),
			script.Elapse(time.Hour), script.Arrive(1, "mark", 200), script.Elapse(5*time.Hour), script.Arrive(1, "mark", 300))
		fired := steps.Timers(j.S, in, steps.TimerPlans{
			"1": {
				{Family: "wall", Tag: "put-off", After: 20 * time.Minute, Hold: 1}, {Family: "wall", Tag: "cleared", After: 20 * time.Minute, Hold: 1},
				{Family: "wall", Tag: "first", After: time.Hour, Hold: 1},
			},
			"2":          {{Family: "wall", Tag: "put-off", After: 3 * time.Hour, Hold: 1}, {Family: "wall", Tag: "cleared", Clear: true}},
			"wall/first": {{Family: "wall", Tag: "second", After: 2 * time.Hour, Hold: 1}},
		})
		order := j.Trace(fired, valuesOf(j.S, "mark", in))
		j.Run()
		requireOrder(j, order, "100", "a wall/first", "200", "a wall/second", "a wall/put-off", "300")
	})
}

func TestAProcessingTimeTimerFiresInAQuietStream(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		ints, limit := j.Sequence(2)
		limit.Store(1)
		fired := steps.Timers(j.S, beam.ParDo(j.S, underKeyA, ints), steps.TimerPlans{
			"0":          {{Family: "wall", Tag: "first", After: 50 * time.Millisecond}},
			"wall/first": {{Family: "wall", Tag: "second", After: 50 * time.Millisecond}},
		})
		j.Expect(fired, "a wall/first", "a wall/second")
		seen, stop := j.Trace(fired), j.Stream()
		seen.Await("a wall/second")
		j.Check(stop())
	})
}

func underKeyA(n int) (string, int) { return "a", n }

func TestAProcessingTimeTimerOutlivesARestart(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		ints, limit := j.Sequence(2)
		limit.Store(1)
		fired := steps.Timers(j.S, beam.ParDo(j.S, underKeyA, ints), steps.TimerPlans{
			"0":       {{Family: "red", Tag: "set", At: 0.5}},
			"red/set": {{Family: "wall", After: 300 * time.Millisecond, Hold: 0.5}},
			"wall/":   {{Family: "red", Tag: "after", At: 0.6}},
		})
		j.Expect(fired, "a red/set", "a wall/", "a red/after")
		seen, stop := j.Trace(fired), j.Stream()
		seen.Await("a red/set")
		stop()
		limit.Store(2)
		j.Run()
	})
}

func TestAdvancingProcessingTimeToInfinityFiresEveryTimer(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1), func(c *teststream.Config) error {
			c.AdvanceProcessingTimeToInfinity()
			return nil
		})
		fired := steps.Timers(j.S, steps.TenSeconds(j.S, in), steps.TimerPlans{"1": {{Family: "wall", After: 1000 * time.Hour, Hold: 2}}})
		j.ExpectTimed(fired, "a wall/ @2 [0,10)")
		j.Run()
	})
}

func TestAnEventTimeTimerThatAProcessingTimeTimerSetsInThePastFiresAtOnce(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1), script.WatermarkTo(50), script.Elapse(2*time.Hour), script.Arrive(60, "mark", 100))
		fired := steps.Timers(j.S, in, steps.TimerPlans{
			"1":     {{Family: "wall", After: time.Hour, Hold: 1}},
			"wall/": {{Family: "red", At: 2}},
		})
		order := j.Trace(fired, valuesOf(j.S, "mark", in))
		j.Run()
		requireOrder(j, order, "a wall/", "a red/", "100")
	})
}

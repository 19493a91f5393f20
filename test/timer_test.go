package test

import (
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"
)

func init() { declare(alarmClock{}, describeTexts, underKeyA) }

// alarm sets or clears a timer. The families "red" and "blue" are in event time,
// and fire At a second. The family "wall" fires After a delay on the wall clock.
type alarm struct {
	Family, Tag string
	At          float64
	After       time.Duration
	// Hold is the output timestamp. Zero leaves an event-time timer its default.
	Hold  float64
	Clear bool
}

// alarmPlans says what to do on each value, by its text, and on each firing, by "family/tag".
type alarmPlans map[string][]alarm

// alarmClock follows its plans, and emits "key family/tag" for each firing.
type alarmClock struct {
	Red, Blue timers.EventTime
	Wall      timers.ProcessingTime
	Plans     map[string][]alarm
}

func alarms(s beam.Scope, pairs beam.PCollection, plans alarmPlans) beam.PCollection {
	return beam.ParDo(s, &alarmClock{timers.InEventTime("red"), timers.InEventTime("blue"), timers.InProcessingTime("wall"), plans}, pairs)
}

func (f *alarmClock) ProcessElement(tp timers.Provider, _ string, v int, _ func(string)) {
	f.follow(tp, strconv.Itoa(v))
}

func (f *alarmClock) OnTimer(tp timers.Provider, key string, timer timers.Context, emit func(string)) {
	name := timer.Family + "/" + timer.Tag
	emit(key + " " + name)
	f.follow(tp, name)
}

func (f *alarmClock) follow(tp timers.Provider, plan string) {
	for _, a := range f.Plans[plan] {
		family, at := timers.InEventTime(a.Family), time.UnixMilli(inMillis(a.At))
		tag, hold := timers.WithTag(a.Tag), timers.WithOutputTimestamp(time.UnixMilli(inMillis(a.Hold)))
		switch {
		case a.Family == "wall" && a.Clear:
			f.Wall.ClearTag(tp, a.Tag)
		case a.Family == "wall":
			f.Wall.Set(tp, time.Now().Add(a.After), tag, hold)
		case a.Clear:
			family.ClearTag(tp, a.Tag)
		case a.Hold != 0:
			family.Set(tp, at, tag, hold)
		default:
			family.Set(tp, at, tag)
		}
	}
}

func TestEventTimeTimersFireInOrderAsTheWatermarkPassesThem(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1), watermarkTo(4), arrive(4, "mark", 100), watermarkTo(7.5), arrive(8, "mark", 200))
		fired := alarms(j.s, in, alarmPlans{"1": {
			{Family: "red", Tag: "x", At: 7}, {Family: "blue", Tag: "x", At: 6}, {Family: "red", At: 5}, {Family: "blue", Tag: "y", At: 9},
		}})
		order := j.trace(fired, j.valuesOf("mark", in))
		j.expectTimed(fired, "a red/ @5", "a blue/x @6", "a red/x @7", "a blue/y @9")
		j.run()
		order.require("100", "a red/", "a blue/x", "a red/x", "200", "a blue/y")
	})
}

func TestATimerBelongsToItsKeyAndWindowAndKeepsOnlyItsLastSetting(t *testing.T) {
	const set, earlier, later, cancel = 1, 2, 3, 4
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "kept", set), arrive(61, "kept", cancel), arrive(1, "sooner", set), arrive(1, "sooner", earlier),
			arrive(1, "put-off", set), arrive(1, "put-off", later), arrive(1, "cleared", set), arrive(1, "cleared", cancel),
			arrive(1, "cleared-at-once", set, cancel), arrive(1, "revived", set), arrive(1, "revived", cancel, later))
		j.expectTimed(alarms(j.s, fixed(j.s, time.Minute, in), alarmPlans{
			"1": {{Family: "red", Tag: "x", At: 5}},
			"2": {{Family: "red", Tag: "x", At: 3}},
			"3": {{Family: "red", Tag: "x", At: 8}, {Family: "red", Tag: "y", Clear: true}, {Family: "blue", Tag: "x", Clear: true}},
			"4": {{Family: "red", Tag: "x", Clear: true}},
		}), "kept red/x @5 [0,60)", "sooner red/x @3 [0,60)", "put-off red/x @8 [0,60)", "revived red/x @8 [0,60)")
		j.run()
	})
}

func TestTimersSetAndClearedByTimersTakeEffectInOrder(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		fired := alarms(j.s, j.play(arrive(1, "a", 1), watermarkTo(100)), alarmPlans{
			"1": {
				{Family: "red", Tag: "first", At: 10}, {Family: "red", Tag: "fourth", At: 40}, {Family: "red", Tag: "last", At: 41},
				{Family: "blue", Tag: "cleared", At: 42}, {Family: "blue", Tag: "fifth", At: 50},
			},
			"red/first":   {{Family: "blue", Tag: "second", At: 20}},
			"blue/second": {{Family: "red", Tag: "third", At: 30}},
			"red/fourth":  {{Family: "blue", Tag: "cleared", Clear: true}, {Family: "red", Tag: "last", At: 60}},
		})
		order := j.trace(fired)
		j.expectTimed(fired, "a red/first @10", "a blue/second @20", "a red/third @30", "a red/fourth @40", "a blue/fifth @50", "a red/last @60")
		j.run()
		order.require("a red/first", "a blue/second", "a red/third", "a red/fourth", "a blue/fifth", "a red/last")
	})
}

func TestATimersOutputTimestampHoldsTheWatermarkUntilItFiresOrIsCleared(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "a", 1), watermarkTo(40), arrive(40, "mark", 100), watermarkTo(51), arrive(51, "mark", 200),
			elapse(2*time.Hour), arrive(52, "mark", 300), arrive(52, "a", 2), arrive(53, "mark", 400))
		fired := alarms(j.s, in, alarmPlans{
			"1": {
				{Family: "red", At: 50, Hold: 2}, {Family: "wall", After: time.Hour, Hold: 12},
				{Family: "blue", At: 900, Hold: 22}, {Family: "red", Tag: "behind", At: 25},
			},
			"2": {{Family: "blue", Clear: true}},
		})
		groups := beam.ParDo(j.s, describeTexts, beam.GroupByKey(j.s, beam.AddFixedKey(j.s, tenSeconds(j.s, fired))))
		order := j.trace(groups, j.valuesOf("mark", in))
		j.requireDrops(j.run(), 0, 0)
		order.require("100", "[a red/] [0,10)", "200", "[a wall/] [10,20)", "300", "[a red/behind] [20,30)", "400")
	})
}

func describeTexts(w beam.Window, _ int, texts func(*string) bool) string {
	return sortedText(texts) + windowText(w)
}

func TestATimerBeyondItsWindowsExpiryIsDroppedAndCounted(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := tenSeconds(j.s, j.play(arrive(1, "a", 1)), beam.AllowedLateness(5*time.Second))
		j.expect(alarms(j.s, in, alarmPlans{"1": {{Family: "red", At: 14.999, Hold: 9}, {Family: "blue", At: 15, Hold: 9}}}), "a red/")
		j.requireDrops(j.run(), 1, 0)
	})
}

func TestProcessingTimeTimersFollowATestStreamsClockFromTheWallClockOn(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "a", 1), arrive(1, "a", 2), elapse(30*time.Minute), arrive(1, "mark", 100),
			elapse(time.Hour), arrive(1, "mark", 200), elapse(5*time.Hour), arrive(1, "mark", 300))
		fired := alarms(j.s, in, alarmPlans{
			"1": {
				{Family: "wall", Tag: "put-off", After: 20 * time.Minute, Hold: 1}, {Family: "wall", Tag: "cleared", After: 20 * time.Minute, Hold: 1},
				{Family: "wall", Tag: "first", After: time.Hour, Hold: 1},
			},
			"2":          {{Family: "wall", Tag: "put-off", After: 3 * time.Hour, Hold: 1}, {Family: "wall", Tag: "cleared", Clear: true}},
			"wall/first": {{Family: "wall", Tag: "second", After: 2 * time.Hour, Hold: 1}},
		})
		order := j.trace(fired, j.valuesOf("mark", in))
		j.run()
		order.require("100", "a wall/first", "200", "a wall/second", "a wall/put-off", "300")
	})
}

func TestAProcessingTimeTimerFiresInAQuietStream(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		ints, flow := j.drip(2)
		flow.Store(1)
		fired := alarms(j.s, beam.ParDo(j.s, underKeyA, ints), alarmPlans{
			"0":          {{Family: "wall", Tag: "first", After: 50 * time.Millisecond}},
			"wall/first": {{Family: "wall", Tag: "second", After: 50 * time.Millisecond}},
		})
		j.expect(fired, "a wall/first", "a wall/second")
		seen, stop := j.trace(fired), j.stream()
		seen.await("a wall/second")
		j.check(stop())
	})
}

func underKeyA(n int) (string, int) { return "a", n }

func TestAProcessingTimeTimerOutlivesARestart(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		ints, flow := j.drip(2)
		flow.Store(1)
		fired := alarms(j.s, beam.ParDo(j.s, underKeyA, ints), alarmPlans{
			"0":       {{Family: "red", Tag: "set", At: 0.5}},
			"red/set": {{Family: "wall", After: 300 * time.Millisecond, Hold: 0.5}},
			"wall/":   {{Family: "red", Tag: "after", At: 0.6}},
		})
		j.expect(fired, "a red/set", "a wall/", "a red/after")
		seen, stop := j.trace(fired), j.stream()
		seen.await("a red/set")
		stop()
		flow.Store(2)
		j.run()
	})
}

func TestAdvancingProcessingTimeToInfinityFiresEveryTimer(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1), func(c *teststream.Config) error {
			c.AdvanceProcessingTimeToInfinity()
			return nil
		})
		fired := alarms(j.s, tenSeconds(j.s, in), alarmPlans{"1": {{Family: "wall", After: 1000 * time.Hour, Hold: 2}}})
		j.expectTimed(fired, "a wall/ @2 [0,10)")
		j.run()
	})
}

func TestAnEventTimeTimerThatAProcessingTimeTimerSetsInThePastFiresAtOnce(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1), watermarkTo(50), elapse(2*time.Hour), arrive(60, "mark", 100))
		fired := alarms(j.s, in, alarmPlans{
			"1":     {{Family: "wall", After: time.Hour, Hold: 1}},
			"wall/": {{Family: "red", At: 2}},
		})
		order := j.trace(fired, j.valuesOf("mark", in))
		j.run()
		order.require("a wall/", "a red/", "100")
	})
}

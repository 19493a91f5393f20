package test

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
)

func init() { declare(aTrillion) }

func tenSeconds(s beam.Scope, col beam.PCollection, opts ...beam.WindowIntoOption) beam.PCollection {
	return beam.WindowInto(s, window.NewFixedWindows(10*time.Second), col, opts...)
}

func globally(s beam.Scope, col beam.PCollection, tr trigger.Trigger, opts ...beam.WindowIntoOption) beam.PCollection {
	return beam.WindowInto(s, window.NewGlobalWindows(), col, append(opts, beam.Trigger(tr))...)
}

func every(n int32) trigger.Trigger { return trigger.Repeat(trigger.AfterCount(n)) }

func TestPanesComeEarlyOnTimeAndLate(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "a", 1, 2), arrive(2, "a", 4), arrive(3, "b", 7), watermarkTo(10),
			arrive(4, "a", 8), watermarkTo(14.998), arrive(5, "a", 16), watermarkTo(15), arrive(6, "a", 32))
		tr := beam.Trigger(trigger.AfterEndOfWindow().EarlyFiring(trigger.AfterCount(2)).LateFiring(trigger.AfterCount(1)))
		discarding := tenSeconds(j.s, in, tr, beam.AllowedLateness(5*time.Second), beam.PanesDiscard())
		accumulating := tenSeconds(j.s, in, tr, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())

		j.expect(panes(j.s, discarding), "b [0,10) [7] on-time 0/0",
			"a [0,10) [1 2] early 0", "a [0,10) [4] on-time 1/0", "a [0,10) [8] late 2/1", "a [0,10) [16] late 3/2")
		j.expect(panes(j.s, accumulating), "b [0,10) [7] on-time 0/0",
			"a [0,10) [1 2] early 0", "a [0,10) [1 2 4] on-time 1/0", "a [0,10) [1 2 4 8] late 2/1", "a [0,10) [1 16 2 4 8] late 3/2")
		j.expect(summedPanes(j.s, discarding), "b [0,10) 7 on-time 0/0",
			"a [0,10) 3 early 0", "a [0,10) 4 on-time 1/0", "a [0,10) 8 late 2/1", "a [0,10) 16 late 3/2")
		j.expect(summedPanes(j.s, accumulating), "b [0,10) 7 on-time 0/0",
			"a [0,10) 3 early 0", "a [0,10) 7 on-time 1/0", "a [0,10) 15 late 2/1", "a [0,10) 31 late 3/2")
		j.requireDrops(j.run(), 4, 0)
	})
}

func TestTheDefaultTriggerFiresAgainWithinTheAllowedLateness(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1, 2), watermarkTo(12), arrive(2, "a", 4), arrive(2, "b", 8), watermarkTo(30), arrive(3, "a", 16, 32))
		lenient := tenSeconds(j.s, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())
		j.expect(panes(j.s, lenient), "a [0,10) [1 2] on-time 0/0", "a [0,10) [1 2 4] late 1/1", "b [0,10) [8] late 0/0")
		j.expect(summedPanes(j.s, lenient), "a [0,10) 3 on-time 0/0", "a [0,10) 7 late 1/1", "b [0,10) 8 late 0/0")
		j.expect(summedPanes(j.s, tenSeconds(j.s, in)), "a [0,10) 3 on-time 0/0 last")
		j.requireDrops(j.run(), 2+2+4, 0)
	})
}

func TestAnExpiringWindowEmitsWhatItsTriggerHeldBack(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1), watermarkTo(10), arrive(2, "a", 2), watermarkTo(20))
		lateness := beam.AllowedLateness(5 * time.Second)
		j.expect(panes(j.s, tenSeconds(j.s, in, lateness, beam.Trigger(trigger.AfterEndOfWindow().LateFiring(trigger.AfterCount(5))))),
			"a [0,10) [1] on-time 0/0", "a [0,10) [2] late 1/1 last")
		j.expect(beam.GroupByKey(j.s, tenSeconds(j.s, in, lateness, beam.Trigger(trigger.Never()))), "a: [1 2]")
		j.expect(panes(j.s, tenSeconds(j.s, in, beam.Trigger(every(5)))), "a [0,10) [1] on-time 0/0 last")
		j.requireDrops(j.run(), 1, 0)
	})
}

func TestAPaneWithNothingNewIsNotEmitted(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1), watermarkTo(10), arrive(2, "a", 2))
		tr := beam.Trigger(trigger.AfterEndOfWindow().EarlyFiring(trigger.Always()).LateFiring(trigger.Always()))
		j.expect(panes(j.s, tenSeconds(j.s, in, tr, beam.AllowedLateness(time.Minute))), "a [0,10) [1] early 0", "a [0,10) [2] late 1/0")
		j.expect(panes(j.s, tenSeconds(j.s, in, tr, beam.AllowedLateness(time.Minute), beam.PanesAccumulate())), "a [0,10) [1] early 0", "a [0,10) [1 2] late 1/0")
		j.run()
	})
}

func TestCountTriggersAreEvaluatedAfterEachElement(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		pairs := globally(j.s, j.play(arrive(1, "a", 1, 2, 3, 4, 5), arrive(1, "b", 9)), every(2))
		j.expect(panes(j.s, pairs), "a [1 2] early 0", "a [3 4] early 1", "a [5] on-time 2/0 last", "b [9] on-time 0/0 last")
		j.expect(summedPanes(j.s, pairs), "a 3 early 0", "a 7 early 1", "a 5 on-time 2/0 last", "b 9 on-time 0/0 last")
		j.run()
	})
}

func TestAFinishedTriggerClosesItsWindowAndWhatFollowsIsCounted(t *testing.T) {
	after := func(counts ...int32) (all []trigger.Trigger) {
		for _, n := range counts {
			all = append(all, trigger.AfterCount(n))
		}
		return all
	}
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1, 2, 3, 4), arrive(2, "a", 5, 6), arrive(11, "a", 7))
		var closed int64
		for _, c := range []struct {
			trigger trigger.Trigger
			closed  int64
			want    []string
		}{
			{trigger.AfterCount(2), 4, []string{"a [0,10) [1 2] early 0 last"}},
			{trigger.AfterAny(after(3, 5)), 3, []string{"a [0,10) [1 2 3] early 0 last"}},
			{trigger.AfterAll(after(3, 5)), 1, []string{"a [0,10) [1 2 3 4 5] early 0 last"}},
			{trigger.AfterEach(after(3, 2)), 1, []string{"a [0,10) [1 2 3] early 0", "a [0,10) [4 5] early 1 last"}},
			{trigger.OrFinally(every(2), trigger.AfterCount(3)), 3, []string{"a [0,10) [1 2] early 0", "a [0,10) [3] early 1 last"}},
		} {
			j.expectAll(panes(j.s, tenSeconds(j.s, in, beam.Trigger(c.trigger))), append(c.want, "a [10,20) [7] on-time 0/0 last"))
			closed += c.closed
		}
		j.requireDrops(j.run(), 0, closed)
	})
}

func TestAfterEndOfWindowWithoutALateTriggerFinishesAtTheWindowsEnd(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1), watermarkTo(10), arrive(2, "a", 2, 3), watermarkTo(100), arrive(3, "a", 4))
		j.expect(panes(j.s, tenSeconds(j.s, in, beam.Trigger(trigger.AfterEndOfWindow()), beam.AllowedLateness(time.Minute))), "a [0,10) [1] on-time 0/0 last")
		j.requireDrops(j.run(), 1, 2)
	})
}

func TestAProcessingTimeTriggerCountsFromEachPanesFirstElement(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "a", 1), elapse(40*time.Minute), arrive(1, "a", 2), elapse(40*time.Minute),
			elapse(5*time.Hour), arrive(1, "a", 4), elapse(59*time.Minute), arrive(1, "a", 8), elapse(2*time.Minute), arrive(1, "a", 16))
		hourly := trigger.AfterProcessingTime().PlusDelay(time.Hour)
		for _, tr := range []trigger.Trigger{hourly, trigger.Repeat(hourly), trigger.AfterEndOfWindow().EarlyFiring(hourly)} {
			j.expect(panes(j.s, tenSeconds(j.s, in, beam.Trigger(tr))), "a [0,10) [1 2] early 0", "a [0,10) [4 8] early 1", "a [0,10) [16] on-time 2/0 last")
			j.expect(summedPanes(j.s, tenSeconds(j.s, in, beam.Trigger(tr), beam.PanesAccumulate())), "a [0,10) 3 early 0", "a [0,10) 15 early 1", "a [0,10) 31 on-time 2/0 last")
		}
		j.requireDrops(j.run(), 0, 0)
	})
}

func TestAnElementIsLateOnlyInThoseOfItsWindowsThatHaveExpired(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(7, "a", 1), watermarkTo(12), arrive(8, "a", 2))
		j.expectTimed(beam.GroupByKey(j.s, sliding(j.s, 5*time.Second, 10*time.Second, in)), "a: [1] @9.999 [0,10)", "a: [1 2] @14.999 [5,15)")
		j.requireDrops(j.run(), 1, 0)
	})
}

func TestLateDropsAreCountedByStepAndLoggedAtALimitedRate(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		cues := []cue{arrive(1, "a", 1), watermarkTo(10)}
		for range 5 {
			cues = append(cues, arrive(1, "a", 2, 3))
		}
		j.expect(beam.GroupByKey(j.s.Scope("Strict"), tenSeconds(j.s, j.play(cues...))), "a: [1]")
		res := j.run()
		j.requireDrops(res, 10, 0)
		for _, c := range res.Metrics().AllMetrics().Counters() {
			if c.Name() == "dropped_late" && !strings.HasPrefix(c.Transform(), "Strict/") {
				t.Errorf("the drops are counted for the step %q", c.Transform())
			}
		}
		if log := j.log.String(); strings.Count(log, "dropped late") != 1 || !strings.Contains(log, "step=Strict/") {
			t.Error("want one warning of late elements, which names the step")
		}
	})
}

func TestAnAlignedProcessingTimeTriggerFiresWithinItsPeriod(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 1), elapse(20*time.Minute), arrive(1, "a", 2), elapse(20*time.Minute), arrive(1, "a", 4))
		hourly := trigger.AfterProcessingTime().AlignedTo(time.Hour, time.Now().Add(30*time.Minute))
		j.expect(panes(j.s, globally(j.s, in, trigger.Repeat(hourly))), "a [1 2] early 0", "a [4] on-time 1/0 last")
		j.run()
	})
}

func TestAJoinFiresByItsTrigger(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := globally(j.s, j.play(arrive(1, "left", 1), arrive(1, "right", 2), arrive(1, "left", 4)), trigger.Always(), beam.PanesAccumulate())
		left, right := beam.AddFixedKey(j.s, j.valuesOf("left", in)), beam.AddFixedKey(j.s, j.valuesOf("right", in))
		j.expect(beam.CoGroupByKey(j.s, left, right), "0: [1] []", "0: [1] [2]", "0: [1 4] [2]")
		j.run()
	})
}

func TestLargeAccumulatingPanesEachHaveTheirOwnValues(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		// Twelve thousand of these are too many to be passed in line.
		trillions := beam.ParDo(j.s, aTrillion, numbers(j.s, 25_000))
		sums := func(mode beam.WindowIntoOption) beam.PCollection {
			return beam.DropKey(j.s, beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, globally(j.s, trillions, every(12_000), mode))))
		}
		const zeros = "000000000000000"
		j.expect(sums(beam.PanesAccumulate()), "12"+zeros, "24"+zeros, "25"+zeros)
		j.expect(sums(beam.PanesDiscard()), "12"+zeros, "12"+zeros, "1"+zeros)
		j.run()
	})
}

func aTrillion(int) (string, int) { return "a", 1e12 }

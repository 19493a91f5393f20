package model

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(aTrillion) }

func every(n int32) trigger.Trigger { return trigger.Repeat(trigger.AfterCount(n)) }

func TestPanesComeEarlyOnTimeAndLate(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "a", 1, 2), script.Arrive(2, "a", 4), script.Arrive(3, "b", 7), script.WatermarkTo(10),
			script.Arrive(4, "a", 8), script.WatermarkTo(14.998), script.Arrive(5, "a", 16), script.WatermarkTo(15), script.Arrive(6, "a", 32))
		tr := beam.Trigger(trigger.AfterEndOfWindow().EarlyFiring(trigger.AfterCount(2)).LateFiring(trigger.AfterCount(1)))
		discarding := steps.TenSeconds(j.S, in, tr, beam.AllowedLateness(5*time.Second), beam.PanesDiscard())
		accumulating := steps.TenSeconds(j.S, in, tr, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())

		j.Expect(steps.Panes(j.S, discarding), "b [0,10) [7] on-time 0/0",
			"a [0,10) [1 2] early 0", "a [0,10) [4] on-time 1/0", "a [0,10) [8] late 2/1", "a [0,10) [16] late 3/2")
		j.Expect(steps.Panes(j.S, accumulating), "b [0,10) [7] on-time 0/0",
			"a [0,10) [1 2] early 0", "a [0,10) [1 2 4] on-time 1/0", "a [0,10) [1 2 4 8] late 2/1", "a [0,10) [1 16 2 4 8] late 3/2")
		j.Expect(steps.SummedPanes(j.S, discarding), "b [0,10) 7 on-time 0/0",
			"a [0,10) 3 early 0", "a [0,10) 4 on-time 1/0", "a [0,10) 8 late 2/1", "a [0,10) 16 late 3/2")
		j.Expect(steps.SummedPanes(j.S, accumulating), "b [0,10) 7 on-time 0/0",
			"a [0,10) 3 early 0", "a [0,10) 7 on-time 1/0", "a [0,10) 15 late 2/1", "a [0,10) 31 late 3/2")
		j.RequireDrops(j.Run(), 4, 0)
	})
}

func TestTheDefaultTriggerFiresAgainWithinTheAllowedLateness(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1, 2), script.WatermarkTo(12), script.Arrive(2, "a", 4), script.Arrive(2, "b", 8), script.WatermarkTo(30), script.Arrive(3, "a", 16, 32))
		lenient := steps.TenSeconds(j.S, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())
		j.Expect(steps.Panes(j.S, lenient), "a [0,10) [1 2] on-time 0/0", "a [0,10) [1 2 4] late 1/1", "b [0,10) [8] late 0/0")
		j.Expect(steps.SummedPanes(j.S, lenient), "a [0,10) 3 on-time 0/0", "a [0,10) 7 late 1/1", "b [0,10) 8 late 0/0")
		j.Expect(steps.SummedPanes(j.S, steps.TenSeconds(j.S, in)), "a [0,10) 3 on-time 0/0 last")
		j.RequireDrops(j.Run(), 2+2+4, 0)
	})
}

func TestAnExpiringWindowEmitsWhatItsTriggerHeldBack(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1), script.WatermarkTo(10), script.Arrive(2, "a", 2), script.WatermarkTo(20))
		lateness := beam.AllowedLateness(5 * time.Second)
		j.Expect(steps.Panes(j.S, steps.TenSeconds(j.S, in, lateness, beam.Trigger(trigger.AfterEndOfWindow().LateFiring(trigger.AfterCount(5))))),
			"a [0,10) [1] on-time 0/0", "a [0,10) [2] late 1/1 last")
		j.Expect(beam.GroupByKey(j.S, steps.TenSeconds(j.S, in, lateness, beam.Trigger(trigger.Never()))), "a: [1 2]")
		j.Expect(steps.Panes(j.S, steps.TenSeconds(j.S, in, beam.Trigger(every(5)))), "a [0,10) [1] on-time 0/0 last")
		j.RequireDrops(j.Run(), 1, 0)
	})
}

func TestAPaneWithNothingNewIsNotEmitted(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1), script.WatermarkTo(10), script.Arrive(2, "a", 2))
		tr := beam.Trigger(trigger.AfterEndOfWindow().EarlyFiring(trigger.Always()).LateFiring(trigger.Always()))
		j.Expect(steps.Panes(j.S, steps.TenSeconds(j.S, in, tr, beam.AllowedLateness(time.Minute))), "a [0,10) [1] early 0", "a [0,10) [2] late 1/0")
		j.Expect(steps.Panes(j.S, steps.TenSeconds(j.S, in, tr, beam.AllowedLateness(time.Minute), beam.PanesAccumulate())), "a [0,10) [1] early 0", "a [0,10) [1 2] late 1/0")
		j.Run()
	})
}

func TestCountTriggersAreEvaluatedAfterEachElement(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		pairs := steps.Globally(j.S, j.Play(script.Arrive(1, "a", 1, 2, 3, 4, 5), script.Arrive(1, "b", 9)), every(2))
		j.Expect(steps.Panes(j.S, pairs), "a [1 2] early 0", "a [3 4] early 1", "a [5] on-time 2/0 last", "b [9] on-time 0/0 last")
		j.Expect(steps.SummedPanes(j.S, pairs), "a 3 early 0", "a 7 early 1", "a 5 on-time 2/0 last", "b 9 on-time 0/0 last")
		j.Run()
	})
}

func TestAFinishedTriggerClosesItsWindowAndWhatFollowsIsCounted(t *testing.T) {
	after := func(counts ...int32) (all []trigger.Trigger) {
		for _, n := range counts {
			all = append(all, trigger.AfterCount(n))
		}
		return all
	}
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1, 2, 3, 4), script.Arrive(2, "a", 5, 6), script.Arrive(11, "a", 7))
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
			j.ExpectAll(steps.Panes(j.S, steps.TenSeconds(j.S, in, beam.Trigger(c.trigger))), append(c.want, "a [10,20) [7] on-time 0/0 last"))
			closed += c.closed
		}
		j.RequireDrops(j.Run(), 0, closed)
	})
}

func TestAfterEndOfWindowWithoutALateTriggerFinishesAtTheWindowsEnd(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1), script.WatermarkTo(10), script.Arrive(2, "a", 2, 3), script.WatermarkTo(100), script.Arrive(3, "a", 4))
		j.Expect(steps.Panes(j.S, steps.TenSeconds(j.S, in, beam.Trigger(trigger.AfterEndOfWindow()), beam.AllowedLateness(time.Minute))), "a [0,10) [1] on-time 0/0 last")
		j.RequireDrops(j.Run(), 1, 2)
	})
}

func TestAProcessingTimeTriggerCountsFromEachPanesFirstElement(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "a", 1), script.Elapse(40*time.Minute), script.Arrive(1, "a", 2), script.Elapse(40*time.Minute),
			script.Elapse(5*time.Hour), script.Arrive(1, "a", 4), script.Elapse(59*time.Minute), script.Arrive(1, "a", 8), script.Elapse(2*time.Minute), script.Arrive(1, "a", 16))
		hourly := trigger.AfterProcessingTime().PlusDelay(time.Hour)
		for _, tr := range []trigger.Trigger{hourly, trigger.Repeat(hourly), trigger.AfterEndOfWindow().EarlyFiring(hourly)} {
			j.Expect(steps.Panes(j.S, steps.TenSeconds(j.S, in, beam.Trigger(tr))), "a [0,10) [1 2] early 0", "a [0,10) [4 8] early 1", "a [0,10) [16] on-time 2/0 last")
			j.Expect(steps.SummedPanes(j.S, steps.TenSeconds(j.S, in, beam.Trigger(tr), beam.PanesAccumulate())), "a [0,10) 3 early 0", "a [0,10) 15 early 1", "a [0,10) 31 on-time 2/0 last")
		}
		j.RequireDrops(j.Run(), 0, 0)
	})
}

func TestAnElementIsLateOnlyInThoseOfItsWindowsThatHaveExpired(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(7, "a", 1), script.WatermarkTo(12), script.Arrive(8, "a", 2))
		j.ExpectTimed(beam.GroupByKey(j.S, sliding(j.S, 5*time.Second, 10*time.Second, in)), "a: [1] @9.999 [0,10)", "a: [1 2] @14.999 [5,15)")
		j.RequireDrops(j.Run(), 1, 0)
	})
}

func TestLateDropsAreCountedByStepAndLoggedAtALimitedRate(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		stream := []script.Event{script.Arrive(1, "a", 1), script.WatermarkTo(10)}
		for range 5 {
			stream = append(stream, script.Arrive(1, "a", 2, 3))
		}
		j.Expect(beam.GroupByKey(j.S.Scope("Strict"), steps.TenSeconds(j.S, j.Play(stream...))), "a: [1]")
		res := j.Run()
		j.RequireDrops(res, 10, 0)
		for _, c := range res.Metrics().AllMetrics().Counters() {
			if c.Name() == "dropped_late" && !strings.HasPrefix(c.Transform(), "Strict/") {
				t.Errorf("the drops are counted for the step %q", c.Transform())
			}
		}
		if log := j.Log.String(); strings.Count(log, "dropped late") != 1 || !strings.Contains(log, "step=Strict/") {
			t.Error("want one warning of late elements, which names the step")
		}
	})
}

func TestAnAlignedProcessingTimeTriggerFiresWithinItsPeriod(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1), script.Elapse(20*time.Minute), script.Arrive(1, "a", 2), script.Elapse(20*time.Minute), script.Arrive(1, "a", 4))
		hourly := trigger.AfterProcessingTime().AlignedTo(time.Hour, time.Now().Add(30*time.Minute))
		j.Expect(steps.Panes(j.S, steps.Globally(j.S, in, trigger.Repeat(hourly))), "a [1 2] early 0", "a [4] on-time 1/0 last")
		j.Run()
	})
}

func TestAJoinFiresByItsTrigger(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := steps.Globally(j.S, j.Play(script.Arrive(1, "left", 1), script.Arrive(1, "right", 2), script.Arrive(1, "left", 4)), trigger.Always(), beam.PanesAccumulate())
		left, right := beam.AddFixedKey(j.S, valuesOf(j.S, "left", in)), beam.AddFixedKey(j.S, valuesOf(j.S, "right", in))
		j.Expect(beam.CoGroupByKey(j.S, left, right), "0: [1] []", "0: [1] [2]", "0: [1 4] [2]")
		j.Run()
	})
}

func TestLargeAccumulatingPanesEachHaveTheirOwnValues(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		// Twelve thousand of these are too many to be passed in line.
		trillions := beam.ParDo(j.S, aTrillion, steps.Numbers(j.S, 25_000))
		sums := func(mode beam.WindowIntoOption) beam.PCollection {
			return beam.DropKey(j.S, beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, steps.Globally(j.S, trillions, every(12_000), mode))))
		}
		const zeros = "000000000000000"
		j.Expect(sums(beam.PanesAccumulate()), "12"+zeros, "24"+zeros, "25"+zeros)
		j.Expect(sums(beam.PanesDiscard()), "12"+zeros, "12"+zeros, "1"+zeros)
		j.Run()
	})
}

func aTrillion(int) (string, int) { return "a", 1e12 }

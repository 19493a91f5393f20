package model

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/gosdk"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(failureSummary, failureMessage, passWithState{}, emitAtThirty{}) }

type reading = weir.KV[string, int]

var (
	readingOrigin = weir.OriginFn(func(r reading) string { return fmt.Sprint(r.Key, r.Value) })
	tenfold       = weir.MapFn(func(r reading) (reading, error) { return reading{Key: r.Key, Value: 10 * r.Value}, nil })
	keyOnly       = weir.InputFn(func(r reading) string { return r.Key })
	tenSeconds    = window.NewFixedWindows(10 * time.Second)
)

func failureSummary(f weir.Failure) string {
	return fmt.Sprintf("%s %s from %s", f.PipelineStep, f.ExceptionType, f.OriginElement)
}

func failureMessage(f weir.Failure) string { return f.InputElement + ": " + f.ExceptionMessage }

// passWithState is a stateful DoFn, which drops what is late.
type passWithState struct{ Last state.Value[int] }

func (f *passWithState) ProcessElement(sp state.Provider, key string, value int) (string, int, error) {
	return key, value, f.Last.Write(sp, value)
}

func readings(j *harness.Job, events ...script.Event) weir.Composer[reading] {
	return weir.OfKV[string, int](j.S, j.Play(events...)).WithOrigin(readingOrigin)
}

func TestALateElementIsAFailureWithItsOriginAndNothingIsDropped(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		c := readings(j,
			script.Arrive(1, "a", 1), script.WatermarkTo(14.999),
			script.Arrive(2, "a", 2), script.WatermarkTo(15),
			script.Arrive(9.999, "a", 3), script.Arrive(10, "a", 4))
		c = weir.Apply(c, "Before", tenfold).WindowInto("Window", tenSeconds, beam.AllowedLateness(5*time.Second))
		res := weir.ResultKV(c)
		j.Expect(steps.Panes(j.S, res.Output), "a [0,10) [10] on-time 0/0", "a [0,10) [20] late 1/1", "a [10,20) [40] on-time 0/0 last")
		j.Expect(beam.CombinePerKey(j.S, steps.Add, res.Output), "a: 10", "a: 20", "a: 40")
		j.Expect(beam.ParDo(j.S, &passWithState{state.MakeValueState[int]("last")}, res.Output), "a: 10", "a: 20", "a: 40")
		j.ExpectTimed(beam.ParDo(j.S, failureSummary, res.Failures), "Window weir.lateError from a3 @9.999")
		j.RequireDrops(j.Run(), 0, 0)
	})
}

func TestALateFailureNamesItsTimeWindowAndWatermarkAndTakesNoPolicy(t *testing.T) {
	j := harness.NewJob(t, 1)
	c := readings(j, script.WatermarkTo(30), script.Arrive(1, "a", 1, 2, 3), script.Arrive(31, "a", 4))
	res := weir.ResultKV(c.With(keyOnly, weir.Timeout(time.Nanosecond), weir.MaxConsecutiveFailures(1)).WindowInto("Window", tenSeconds))
	const message = "a: the event time 1970-01-01T00:00:01.000Z is too late: its window [1970-01-01T00:00:00.000Z, 1970-01-01T00:00:10.000Z), " +
		"with an allowed lateness of 0 ms, has expired at the watermark 1970-01-01T00:00:30.000Z"
	j.Expect(beam.ParDo(j.S, failureMessage, res.Failures), message, message, message)
	j.ExpectTimed(res.Output, "a: 4 @31 [30,40)")
	j.Run()
}

func TestWhichElementsAreLateInEachKindOfWindow(t *testing.T) {
	j := harness.NewJob(t, 2)
	c := readings(j, script.WatermarkTo(20), script.Arrive(10, "a", 1), script.Arrive(11, "a", 2), script.Arrive(19, "a", 3), script.Arrive(20, "a", 4))
	expect := func(name string, fn *window.Fn, opts []beam.WindowIntoOption, groups []string, late ...string) {
		res := weir.ResultKV(c.WindowInto(name, fn, opts...))
		j.ExpectAll(beam.GroupByKey(j.S, res.Output), groups)
		if len(late) == 0 {
			j.ExpectEmpty(res.Failures)
			return
		}
		for i, origin := range late {
			late[i] = name + " weir.lateError from " + origin
		}
		j.ExpectAll(beam.ParDo(j.S, failureSummary, res.Failures), late)
	}
	// The first three are also in the window [10,30), which is open.
	expect("Sliding", window.NewSlidingWindows(10*time.Second, 20*time.Second), nil, []string{"a: [4]", "a: [4]"}, "a1", "a2", "a3")
	expect("Sessions", window.NewSessions(10*time.Second), nil, []string{"a: [2 3 4]"}, "a1")
	expect("Global", window.NewGlobalWindows(), nil, []string{"a: [1 2 3 4]"})
	expect("AtEnd", tenSeconds, []beam.WindowIntoOption{beam.Trigger(trigger.AfterEndOfWindow().EarlyFiring(trigger.Never()))}, []string{"a: [4]"}, "a1", "a2", "a3")
	j.RequireDrops(j.Run(), 0, 0)
}

func TestLaterStepsKeepTheOriginAndTheWindowsBehindAShuffle(t *testing.T) {
	j := harness.NewJob(t, 4)
	c := readings(j, script.Arrive(1, "a", 1), script.WatermarkTo(10), script.Arrive(2, "b", 2), script.Arrive(12, "c", 3))
	c = weir.Apply(c, "Before", tenfold).Reshuffle("First").WindowInto("Window", tenSeconds).Reshuffle("Second")
	res := weir.ResultKV(weir.Apply(c, "After", refuseC))
	j.ExpectTimed(res.Output, "a: 10 @1 [0,10)")
	j.ExpectTimed(beam.ParDo(j.S, failureSummary, res.Failures), "Window weir.lateError from b2 @2", "After *errors.errorString from c3 @12")
	j.Run()
}

var refuseC = weir.FilterFn(func(r reading) (bool, error) {
	if r.Key == "c" {
		return false, fmt.Errorf("the key is %s", r.Key)
	}
	return true, nil
})

// emitAtThirty gives an output of the window [0,10) when the watermark has reached 30.
type emitAtThirty struct {
	Due    timers.EventTime
	Unused state.Value[int]
}

func (f *emitAtThirty) ProcessElement(_ state.Provider, tp timers.Provider, _ string, _ int, _ func(beam.EventTime, string, int)) {
	f.Due.Set(tp, time.Unix(30, 0), timers.WithOutputTimestamp(time.Unix(1, 0)))
}

func (f *emitAtThirty) OnTimer(_ state.Provider, _ timers.Provider, key string, _ timers.Context, emit func(beam.EventTime, string, int)) {
	emit(1000, key, 1)
}

func TestWhatATimerHasHeldBackIsNotLate(t *testing.T) {
	j := harness.NewJob(t, 2)
	in := j.Play(script.Arrive(1, "a", 0), script.WatermarkTo(20), script.WatermarkTo(40))
	held := beam.ParDo(j.S, &emitAtThirty{Due: timers.InEventTime("due"), Unused: state.MakeValueState[int]("unused")}, in)
	res := weir.ResultKV(weir.OfKV[string, int](j.S, held).WindowInto("Window", tenSeconds))
	j.Expect(steps.Panes(j.S, res.Output), "a [0,10) [1] on-time 0/0 last")
	j.ExpectEmpty(res.Failures)
	j.RequireDrops(j.Run(), 0, 0)
}

func TestACombineBehindWindowIntoIsLifted(t *testing.T) {
	j := harness.NewJob(t, 1)
	res := weir.ResultKV(readings(j, script.Arrive(1, "a", 1)).WindowInto("Window", tenSeconds, beam.AllowedLateness(time.Minute)))
	beam.CombinePerKey(j.S, steps.Add, res.Output)
	planned, err := gosdk.Plan(t.Context(), j.P)
	if err != nil {
		t.Fatal(err)
	}
	lifted, fused := false, false
	for _, op := range planned.Ops {
		switch spec := op.Spec.(type) {
		case *plan.GroupByKey:
			lifted = spec.Merge != nil
		case *plan.Stage:
			all := strings.Join(spec.Steps, "\n")
			fused = fused || strings.Contains(all, "Window/weir.entryFn") && strings.Contains(all, "(precombine)")
		}
	}
	if !lifted || !fused {
		t.Errorf("lifted: %t; in one stage with the step: %t", lifted, fused)
	}
}

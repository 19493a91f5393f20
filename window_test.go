package weir_test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/weirstream/weir"
)

var (
	atItsSecond = weir.AdaptFn[int, int](func(n int) (beam.EventTime, int) { return beam.EventTime(n * 1000), n })
	minutes     = window.NewFixedWindows(time.Minute)
)

func TestWindowIntoAssignsWindowsAndKeepsTheOrigin(t *testing.T) {
	j := newJob(t)
	stamped := weir.Apply(weir.Apply(start(j, "0", "50", "x", "100").WithOrigin(verbatim), "Number", number), "Stamp", atItsSecond)
	windowed := stamped.WindowInto("Minutes", minutes)
	ended := collect[int](j, windowed.Result().Output)
	untracked := collect[int](j, stamped.WithoutOrigin().WindowInto("Untracked", minutes).Result().Output)
	quotients, failures := collectResult(j, weir.Apply(windowed, "Divide", divide))
	j.run()

	want := []record[int]{{0, 0, "[0:60000)"}, {50, 50_000, "[0:60000)"}, {100, 100_000, "[60000:120000)"}}
	wantInAnyOrder(t, ended.records(), want)
	wantInAnyOrder(t, untracked.records(), want)
	wantInAnyOrder(t, quotients.records(), []record[int]{{2, 50_000, "[0:60000)"}, {1, 100_000, "[60000:120000)"}})
	wantFailures(failures, "Number(x) from x", "Divide(0) from 0")
}

func TestWindowIntoRefusesWhatWouldLoseElements(t *testing.T) {
	type unknownToBeam []string
	c := start(newJob(t), 1)
	late, once := beam.AllowedLateness(time.Minute), trigger.AfterCount(2)
	for says, mistake := range map[string]func(){
		"is nil":                 func() { c.WindowInto("W", nil) },
		"unknown kind":           func() { c.WindowInto("W", &window.Fn{}) },
		"under a millisecond":    func() { c.WindowInto("W", window.NewFixedWindows(60)) },
		"takes the period first": func() { c.WindowInto("W", window.NewSlidingWindows(time.Hour, time.Minute)) },
		"lateness is negative":   func() { c.WindowInto("W", minutes, beam.AllowedLateness(-time.Second)) },
		"give it a late firing":  func() { c.WindowInto("W", minutes, late, beam.Trigger(trigger.AfterEndOfWindow())) },
		"has this name":          func() { c.WindowInto("W", minutes).WindowInto("W", minutes) },
		"start a chain with":     func() { weir.Composer[int]{}.WindowInto("W", minutes) },
		"beam.RegisterType":      func() { start(newJob(t), unknownToBeam{}).WindowInto("W", minutes) },
	} {
		wantPanic(t, mistake, `weir: step "W": `, says)
	}
	for _, finishes := range []trigger.Trigger{
		once, trigger.AfterProcessingTime().PlusDelay(time.Second), trigger.OrFinally(trigger.Repeat(once), once),
		trigger.AfterAny([]trigger.Trigger{once, trigger.Always()}), trigger.AfterEach([]trigger.Trigger{once, once}),
	} {
		wantPanic(t, func() { c.WindowInto("W", minutes, beam.Trigger(finishes)) }, "dropped with no failure; wrap it in trigger.Repeat")
	}
	for _, goesOn := range []trigger.Trigger{
		trigger.Default(), trigger.Always(), trigger.Never(), trigger.Repeat(once),
		trigger.AfterEndOfWindow().LateFiring(once), trigger.AfterEach([]trigger.Trigger{once, trigger.Repeat(once)}),
	} {
		if got := refusal(func() { c.WindowInto("W", minutes, late, beam.Trigger(goesOn)) }); got != "<nil>" {
			t.Errorf("%v was refused: %s", goesOn, got)
		}
	}
}

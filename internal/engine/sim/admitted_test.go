package sim_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"

	"github.com/weirstream/weir/internal/engine/sim"
)

// These tests rescale while a step has work that it will do with no look at whether its side input is ready.

func init() {
	beam.RegisterDoFn(&remindingFn{})
	beam.RegisterDoFn(&restingFn{})
}

// remindingFn looks at its side input when its timer fires.
type remindingFn struct{ Later timers.ProcessingTime }

func (fn *remindingFn) ProcessElement(tp timers.Provider, _, _ string, _ func(*string) bool, _ func(string)) {
	fn.Later.Set(tp, time.UnixMilli(1000))
}

func (*remindingFn) OnTimer(_ timers.Provider, key string, _ timers.Context, side func(*string) bool, emit func(string)) {
	emit(fmt.Sprint(key, len(collect(side))))
}

// restingFn looks at its side input when it goes on with its restriction.
type restingFn struct{}

func (*restingFn) CreateInitialRestriction(string) offsetrange.Restriction {
	return offsetrange.Restriction{End: 2}
}

func (*restingFn) SplitRestriction(_ string, r offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{r}
}

func (*restingFn) RestrictionSize(string, offsetrange.Restriction) float64 { return 1 }

func (*restingFn) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

func (*restingFn) ProcessElement(rt *sdf.LockRTracker, key string, side func(*string) bool, emit func(string)) sdf.ProcessContinuation {
	at := rt.GetRestriction().(offsetrange.Restriction).Start
	if rt.TryClaim(at) && at == 0 {
		return sdf.ResumeProcessingIn(time.Second)
	}
	emit(fmt.Sprint(key, len(collect(side))))
	return sdf.StopProcessing()
}

func TestARescaleIsRefusedIfATimerCouldFireBeforeItsSideInputIsWhole(t *testing.T) {
	requireWholeSideInput(t, 2, func(s beam.Scope, keys beam.PCollection, side beam.SideInput) beam.PCollection {
		return beam.ParDo(s, &remindingFn{timers.InProcessingTime("later")}, beam.ParDo(s, byFirstLetter, keys), side)
	})
}

func TestARescaleIsRefusedIfARestrictionCouldGoOnBeforeItsSideInputIsWhole(t *testing.T) {
	requireWholeSideInput(t, 3, func(s beam.Scope, keys beam.PCollection, side beam.SideInput) beam.PCollection {
		// So either slot can lack a value that the other has.
		return beam.ParDo(s, &restingFn{}, keys, beam.SideInput{Input: beam.Reshuffle(s, side.Input)})
	})
}

// requireWholeSideInput lets two slots take turns, and rescales while one or the other is behind. The step must give each key with the size of its side input.
func requireWholeSideInput(t *testing.T, turns int, use func(s beam.Scope, keys beam.PCollection, side beam.SideInput) beam.PCollection) {
	t.Helper()
	graph := planned(t, func(s beam.Scope) {
		keys := beam.Create(s.Scope("Keys"), "a", "b", "c", "d")
		see(s, "out", use(s.Scope("Use"), keys, beam.SideInput{Input: beam.Create(s.Scope("List"), "1", "2")}))
	})
	refused := 0
	for behind := range 2 {
		c, to := sim.New(sim.Config{Plan: graph, Harness: inProcess, Slots: 2}), sim.Change{Plan: graph, Slots: 3}
		for left := turns - 1; left >= 0; left-- {
			must(t, c.Settle(t.Context(), (behind+left)%2))
		}
		if _, err := c.Deploy(t.Context(), to); err != nil {
			wantError(t, err, "while its side input was still arriving")
			must(t, c.Settle(t.Context()))
			refused++
		}
		finish(t, c, to, once("a2", "b2", "c2", "d2"))
	}
	if refused != 1 {
		t.Errorf("%d rescales were refused, want the one that would give every slot an incomplete side input", refused)
	}
}

func TestTimersDoNotStopARescaleWhileASideInputIsOnlyBeingUpdated(t *testing.T) {
	graph := planned(t, func(s beam.Scope) {
		updates := beam.WindowInto(s, beamwindow.NewGlobalWindows(), values(s), beam.Trigger(trigger.Repeat(trigger.AfterCount(1))), beam.PanesDiscard())
		fn, keys := &remindingFn{timers.InProcessingTime("later")}, beam.ParDo(s, byFirstLetter, beam.Create(s.Scope("Keys"), "a", "b", "c", "d"))
		see(s, "out", beam.ParDo(s.Scope("Use"), fn, keys, beam.SideInput{Input: updates}))
	})
	for behind := range 2 {
		c := sim.New(sim.Config{Plan: graph, Harness: inProcess, Slots: 2, Input: []sim.Arrival{arrival(0, 1, 0, "x"), arrival(10, 1, 0, "y"), arrival(10, 1, 1, "z")}})
		must(t, c.Settle(t.Context()))
		c.Now = 10
		must(t, errors.Join(c.Settle(t.Context(), 1-behind), c.Settle(t.Context(), behind)))
		_, err := c.Deploy(t.Context(), sim.Change{Plan: graph, Slots: 3})
		must(t, err)
	}
}

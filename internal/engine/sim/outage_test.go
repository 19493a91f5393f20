package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/model/window"
)

// outageClock is the cluster whose time tells whether the dependency is down.
var outageClock *sim.Cluster

func isDownBetween(from, to window.Time) bool {
	return outageClock != nil && outageClock.Now >= from && outageClock.Now < to
}

var (
	errUnreachable = weir.Transient(errors.New("unreachable"))
	patiently      = weir.PauseOnOutage(3, 100*time.Millisecond, 10*time.Second)

	// lookUp always fails for "bad". At first it also fails for "half", but in only one of its windows.
	lookUp = weir.AdaptFn[string, string](func(w beam.Window, v string, emit func(string)) error {
		if v == "bad" || isDownBetween(1000, 3500) || v == "half" && w.MaxTimestamp() == 9 && isDownBetween(0, 1000) {
			return errUnreachable
		}
		emit(v)
		return nil
	})
	passOn = weir.MapFn(func(v string) (string, error) {
		if isDownBetween(0, 2500) {
			return "", errUnreachable
		}
		return v, nil
	})
)

var outageTicks = []tick{
	{Emit: []string{"a1", "half", "bad", "b1"}, Watermark: 10},
	{Emit: strings.Fields("a2 a3 a4 a5 a6 b2 b3 b4 b5 b6 c1 c2"), Watermark: 20},
	{Emit: strings.Fields("a7 a8 b7 b8 c3 c4"), Watermark: 100},
	{Emit: []string{"a9"}, Watermark: 200},
}

func init() { register.Function1x2(atItsTick) }

// atItsTick gives a value the watermark of the tick before its own. The script's own times are not
// fixed, since a pause splits it in the middle of a tick, before it has moved its watermark.
func atItsTick(v string) (at beam.EventTime, _ string) {
	for _, tick := range outageTicks {
		if slices.Contains(tick.Emit, v) {
			break
		}
		at = beam.EventTime(tick.Watermark)
	}
	return at, v
}

func TestAnOutageAndABadElementSurviveCrashesAndReordering(t *testing.T) {
	outageAndBadElementSurvive(t, patiently)
}

// The seed does not decide the order in which these calls return.
func TestConcurrentCallsSurviveAnOutageCrashesAndReordering(t *testing.T) {
	t.Run("ordered", func(t *testing.T) { outageAndBadElementSurvive(t, patiently, weir.Concurrent(5)) })
	t.Run("unordered", func(t *testing.T) { outageAndBadElementSurvive(t, patiently, weir.ConcurrentUnordered(5)) })
}

func outageAndBadElementSurvive(t *testing.T, options ...weir.Option) {
	plan := planned(t, func(s beam.Scope) {
		in := beam.ParDo(s, atItsTick, beam.ParDo(s, &scriptFn{Replicas: 1, Ticks: outageTicks}, beam.Impulse(s)))
		sliding := beam.WindowInto(s, beamwindow.NewSlidingWindows(10*time.Millisecond, 20*time.Millisecond), beam.Reshuffle(s, in))
		result := weir.Apply(weir.Of[string](s, sliding), "Look up", lookUp, options...).Result()
		see(s, "panes", beam.ParDo(s, describePane, beam.GroupByKey(s, beam.ParDo(s, byFirstLetter, result.Output))))
		see(s, "outputs", result.Output)
		see(s, "failures", beam.ParDo(s, failedInput, result.Failures))
	})
	outageClock = nil
	calm := undisturbed(t, sim.Config{Plan: plan})
	if got := fmt.Sprint(calm["failures"], len(calm["outputs"]), calm["outputs"]["half"]); got != "map[bad:2] 22 2" {
		t.Fatalf("without an outage: got %s", got)
	}
	var pauses, ran int64
	eachSeed(t, 30, func(t *testing.T, seed uint64) {
		outageClock = nil
		_, got := disturb(t, sim.Config{Plan: plan, OnCommit: func(c *sim.Cluster) { outageClock = c }}, seed)
		for _, name := range []string{"panes", "outputs", "failures"} {
			outcome{name: calm[name]}.mustBe(t, outcome{name: got[name]})
		}
		pauses, ran = pauses+got["weir.runner"]["pauses"], ran+1
	})
	if pauses == 0 && ran >= 30 {
		t.Error("no step ever paused")
	}
}

func TestAPaneThatWasSetAsideStillReplacesItsGroupsEarlierOnes(t *testing.T) {
	t.Run("one at a time", func(t *testing.T) { paneThatWasSetAsideReplaces(t, patiently) })
	t.Run("concurrently", func(t *testing.T) { paneThatWasSetAsideReplaces(t, patiently, weir.Concurrent(5)) })
}

func paneThatWasSetAsideReplaces(t *testing.T, options ...weir.Option) {
	pipeline := marshal(t, func(s beam.Scope) {
		ticks := []tick{{Emit: []string{"a1", "b2"}}, {Emit: []string{"a3"}}, {}, {}, {}, {}, {Emit: []string{"?"}}, {}}
		in := beam.ParDo(s, &scriptFn{Replicas: 1, Ticks: ticks}, beam.Impulse(s))
		in = beam.WindowInto(s, tenMillis, in, beam.PanesAccumulate(), beam.Trigger(trigger.Repeat(trigger.AfterCount(1))))
		last := beam.ParDo(s, lastOfGroup, beam.GroupByKey(s, beam.ParDo(s, byFirstLetter, beam.ParDo(s, notQuestions, in))))
		side := weir.Apply(weir.Of[string](s, last), "Pass on", passOn, options...).Result().Output
		see(s, "answers", beam.ParDo(s, withSide, beam.ParDo(s, onlyQuestions, in), beam.SideInput{Input: side}))
	})
	w := world{t, sim.New(sim.Config{Plan: planOf(t, pipeline), Harness: inProcess, Slots: 1})}
	outageClock = w.Cluster
	must(t, w.Settle(t.Context()))
	for range 6 {
		w.tick()
	}
	w.wantSeen("answers", once("? sees 2 3"))
	w.wantSeen("weir.runner", once("pauses"))
}

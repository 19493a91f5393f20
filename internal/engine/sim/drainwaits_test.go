package sim_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kafkaio"
)

// reminders sets timers far ahead on both clocks. One of them clears another, and one sets a further one.
type reminders struct {
	Event weir.EventTimers
	Clock weir.ClockTimers
}

func (r *reminders) Process(ctx context.Context, _, _ string, _ func(string)) error {
	r.Event.Set("event", weir.EventTime(ctx).ToTime().Add(time.Hour))
	for i, name := range []string{"first", "cleared", "last"} {
		r.Clock.Set(name, time.Duration(i+1)*24*time.Hour)
	}
	return nil
}

func (r *reminders) OnTimer(_ context.Context, _, name string, emit func(string)) error {
	emit(name)
	switch name {
	case "first":
		r.Clock.Clear("cleared")
	case "last":
		r.Clock.Set("further", time.Minute)
	}
	return nil
}

var remind = weir.KeyedFn[*reminders](func(v string) string { return v })

// reading returns a cluster that has read the values of the topic "in", and has then been asked to drain.
func reading(t *testing.T, slots int, build func(s beam.Scope, values beam.PCollection), values ...string) world {
	cfg := sim.Config{Harness: inProcess, Slots: slots, Plan: planned(t, func(s beam.Scope) {
		build(s, beam.ParDo(s, valueOf, kafkaio.Read(s, nowhere, "in")))
	})}
	for _, v := range values {
		cfg.Input = append(cfg.Input, arrival(0, 0, 0, v))
	}
	w := world{t, sim.New(cfg)}
	outageClock = w.Cluster
	must(t, w.Settle(t.Context()))
	w.RequestDrain()
	w.tick()
	return w
}

func (w world) wantFinished(want bool) {
	w.Helper()
	finished := true
	for slot := range w.Config.Slots {
		for _, op := range w.Progress(slot) {
			finished = finished && op.Out.Finished()
		}
	}
	if finished != want {
		w.Fatalf("at %d ms, whether the job has finished is %t", w.Now, finished)
	}
}

func remindOfEach(s beam.Scope, values beam.PCollection) {
	see(s, "timers", weir.Apply(weir.Of[string](s, values), "Remind", remind(&reminders{})).Result().Output)
}

func TestADrainFiresTheTimersAtOnceAndWaitsForThoseThatTheySetOnTheClock(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := reading(t, slots, remindOfEach, "a")
		w.wantSeen("timers", once("event", "first", "last"))
		w.wantFinished(false)
		w.Now += 60_000
		w.tick()
		w.wantSeen("timers", once("event", "first", "last", "further"))
		w.wantFinished(true)
	})
}

func TestADrainFiresEachTimerOnceUnderCrashesAndReordering(t *testing.T) {
	const keys = 40
	job := sim.Config{Plan: planned(t, func(s beam.Scope) {
		var ticks [4]tick
		for i := range keys {
			ticks[i%4].Emit = append(ticks[i%4].Emit, fmt.Sprint("k", i))
		}
		remindOfEach(s, source(s, "keys", 1, ticks[:]...))
	})}
	eachSeed(t, 10, func(t *testing.T, seed uint64) {
		c, got := drained(t, job, seed, 5)
		outcome{"timers": counts{"event": keys, "first": keys, "last": keys, "further": keys}}.mustBe(t, outcome{"timers": got["timers"]})
		if c.Now > 3_600_000 {
			t.Errorf("the drain has waited for a timer until %d ms of the simulation's clock", c.Now)
		}
	})
}

func TestADrainDoesNotWaitForAProcessingTimeTrigger(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := reading(t, slots, func(s beam.Scope, values beam.PCollection) {
			hourly := beam.Trigger(trigger.Repeat(trigger.AfterProcessingTime().PlusDelay(time.Hour)))
			groups := beam.GroupByKey(s, beam.ParDo(s, byFirstLetter, beam.WindowInto(s, beamwindow.NewGlobalWindows(), values, hourly)))
			see(s, "last", beam.ParDo(s, lastOfGroup, groups))
		}, "a1", "a2")
		w.wantSeen("last", once("2"))
		w.wantFinished(true)
	})
}

func TestADrainWaitsForAStepThatIsPausedInAnOutage(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		values := strings.Fields("a b c d e f")
		w := reading(t, slots, func(s beam.Scope, values beam.PCollection) {
			see(s, "passed", weir.Apply(weir.Of[string](s, values), "Pass on", passOn, patiently).Result().Output)
		}, values...)
		w.wantSeen("weir.runner", once("pauses"))
		w.wantFinished(false)
		for range 10 {
			w.tick()
		}
		w.wantSeen("passed", once(values...))
		w.wantFinished(true)
	})
}

func TestADrainEndsATestStreamUnderCrashesAndReordering(t *testing.T) {
	job := sim.Config{Plan: planned(t, func(s beam.Scope) {
		in := play(t, s, "a1@1 a2@2 a3@3 a4@4 a5@5 a6@6 a7@7 a8@8 a9@9"+strings.Repeat(" +50", 30)+" b1@9")
		see(s, "played", in)
		see(s, "last", beam.ParDo(s, lastOfGroup, beam.GroupByKey(s, beam.ParDo(s, byFirstLetter, in))))
	})}
	eachSeed(t, 10, func(t *testing.T, seed uint64) {
		_, got := drained(t, job, seed, 10)
		played := strings.Fields("a1 a2 a3 a4 a5 a6 a7 a8 a9")[:min(len(got["played"]), 9)]
		if len(played) > 0 {
			outcome{"played": once(played...), "last": once(played[len(played)-1][1:])}.mustBe(t, outcome{"played": got["played"], "last": got["last"]})
		}
	})
}

func TestElementsOnTheirWayToANewLookupSeeItsTableInADrain(t *testing.T) {
	pipeline := func(looksUp bool) *plan.Plan {
		return planned(t, func(s beam.Scope) {
			records := beam.Reshuffle(s.Scope("Spread"), kafkaio.Read(s, nowhere, "in"))
			if looksUp {
				items := weir.Apply(weir.Of[kafkaio.Record](s, records), "Parse", parseItem)
				see(s, "rows", weir.Apply(items, "LookUp", leftLookup(kafkaio.Table(s, nowhere, "rows", parseRow))).Result().Output)
			}
		})
	}
	before := sim.New(sim.Config{Plan: pipeline(false), Harness: inProcess, Slots: 2})
	before.Topic("in", 2)
	must(t, before.Settle(t.Context()))
	for i := range 8 {
		before.Topic("in", 2).Append(i%2, spec.Record{Key: []byte("k"), Value: []byte("1")})
	}
	before.Topic("rows", 1).Append(0, spec.Record{Key: []byte("k"), Value: []byte("7")})
	// Slot 0 reads its four records, and sends every other one to slot 1, which is down.
	must(t, before.Settle(t.Context(), 1))
	before.RequestDrain()
	upgraded := pipeline(true)
	eachSeed(t, 10, func(t *testing.T, seed uint64) {
		c, err := sim.Resume(sim.Config{Plan: upgraded, Harness: inProcess, Seed: seed}, before.Snapshot())
		must(t, err)
		result, err := c.Run(t.Context(), 20, 5)
		must(t, err)
		outcome{"rows": counts{"1 7 true": 2}}.mustBe(t, outcome{"rows": seen(result, "rows")})
	})
}

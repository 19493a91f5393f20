package sim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/kafkaio"
)

func init() {
	register.DoFn5x0[state.Provider, timers.Provider, string, string, func(string)](&heartbeatFn{})
}

const (
	inboxLimit  = 32 << 10
	epochBudget = 4 << 10
	busySlots   = 3
	// slack is what an inbox may hold beyond its limit. A sender sees that it is too far
	// ahead only in the epoch after, and an epoch may end up to its budget over its budget.
	slack = busySlots * 4 * epochBudget
	// period is the length, in seconds, of the pattern that steadyTraffic repeats.
	period = 10
)

func limitedWorld(t *testing.T, build func(beam.Scope), input []sim.Arrival, limit int) world {
	return world{t, sim.New(sim.Config{
		Plan: planned(t, build), Harness: inProcess, Slots: busySlots, Input: input, Budget: epochBudget, BundleSize: 4, InboxLimit: limit,
	})}
}

// steadyTraffic has records of the given size for six seconds of each period, so that sessions end. A record far ahead follows.
func steadyTraffic(seconds, perSecond, size int, keys string) []sim.Arrival {
	var all []sim.Arrival
	for i := range seconds * perSecond {
		if at := 1000 * i / perSecond; at/1000%period < 6 {
			all = append(all, arrival(at, at, i%3, fmt.Sprintf("%c%0*d", keys[i/3%len(keys)], size-1, i)))
		}
	}
	return append(all, arrival(1000*seconds, 2000*seconds, 0, "z"))
}

// footprint is the size of the compacted changelogs, for each space.
type footprint map[string]struct{ Entries, Bytes int }

func (w world) footprint() footprint {
	f := footprint{}
	for slot := range w.Config.Slots {
		for key, value := range w.State(slot) {
			space := f[key[:1]]
			space.Entries, space.Bytes = space.Entries+1, space.Bytes+len(key)+len(value)
			f[key[:1]] = space
		}
	}
	return f
}

// largestFootprint plays one period, and returns the most that each space had after any commit.
func (w world) largestFootprint() footprint {
	largest := footprint{}
	w.Config.OnCommit = func(*sim.Cluster) {
		for name, now := range w.footprint() {
			now.Entries, now.Bytes = max(now.Entries, largest[name].Entries), max(now.Bytes, largest[name].Bytes)
			largest[name] = now
		}
	}
	w.ticks(period)
	w.Config.OnCommit = nil
	return largest
}

// wantNoGrowth allows no more entries, and a few more bytes, because stored counters and times get longer.
func (w world) wantNoGrowth(before, after footprint) {
	w.Helper()
	for name, now := range after {
		longer := 4
		if name == "s" { // It has four counters of bytes for each slot.
			longer += 4 * w.Config.Slots
		}
		if was := before[name]; now.Entries > was.Entries || now.Bytes > was.Bytes+longer*now.Entries {
			w.Errorf("by %d s the space %q has grown from %+v to %+v", w.Now/1000, name, was, now)
		}
	}
}

func (w world) peakBacklog() (peak int) {
	for slot := range w.Config.Slots {
		peak = max(peak, w.PeakBacklog(slot))
	}
	return peak
}

func (w world) wantBoundedInboxes() {
	w.Helper()
	peak := w.peakBacklog()
	w.Logf("the fullest inbox had %d bytes, with a limit of %d", peak, inboxLimit)
	if peak > inboxLimit+slack {
		w.Errorf("that is more than the slack of %d bytes over", slack)
	}
}

// wantGroups runs to the end, to show that pausing has lost nothing.
func (w world) wantGroups(input []sim.Arrival) {
	w.Helper()
	result, err := w.Cluster.Run(w.Context(), 1, 0)
	must(w, err)
	outcome{"": groupsOf(input)}.mustBe(w, outcome{"": outcomeOf(w.Cluster, result)["topic groups"]})
}

func TestTheChangelogDoesNotGrowWithTime(t *testing.T) {
	for name, keys := range map[string]string{"one hot key": "a", "many keys": "abcdefghij"} {
		t.Run(name, func(t *testing.T) {
			const seconds = 30 * period
			w := limitedWorld(t, topicToTopics, steadyTraffic(seconds, 6, 250, keys), inboxLimit)
			w.ticks(2 * period)
			early := w.largestFootprint()
			for space := range strings.SplitSeq("G a U u T t V Q H c", " ") {
				if early[space].Entries == 0 {
					t.Errorf("the job stores nothing in the space %q", space)
				}
			}
			w.ticks(seconds - 5*period)
			w.wantNoGrowth(early, w.largestFootprint())
		})
	}
}

func TestAHotKeyCannotFloodItsSlot(t *testing.T) {
	input := steadyTraffic(6*period, 12, 250, "a")
	// One slot after another works for only one second in twenty. One of them has the key.
	run := func(slow, limit int) world {
		w := limitedWorld(t, topicToTopics, input, limit)
		for range 3 {
			w.tick()
			w.ticks(2*period-1, slow)
		}
		return w
	}
	unlimited := 0
	for slow := range busySlots {
		w := run(slow, inboxLimit)
		w.wantGroups(input)
		w.wantBoundedInboxes()
		unlimited = max(unlimited, run(slow, 1<<30).peakBacklog())
	}
	if unlimited < 2*(inboxLimit+slack) {
		t.Errorf("even without a limit no inbox had more than %d bytes", unlimited)
	}
}

// wantStandstill stalls a slot until the others have paused, and then for as long again, in which nothing may grow.
func (w world) wantStandstill(stalled, seconds int) {
	w.Helper()
	w.ticks(seconds, stalled)
	backlog, stored := w.Backlog(stalled), w.footprint()
	if backlog < inboxLimit/busySlots {
		w.Fatalf("the stalled slot was sent only %d bytes", backlog)
	}
	w.ticks(seconds, stalled)
	if w.Backlog(stalled) != backlog {
		w.Errorf("the stalled slot's backlog went on from %d to %d bytes", backlog, w.Backlog(stalled))
	}
	w.wantNoGrowth(stored, w.footprint())
	w.wantBoundedInboxes()
}

func TestTheTopicsStopGrowingWhileASlotIsStalled(t *testing.T) {
	input := steadyTraffic(10*period, 6, 250, "abcdefghij")
	for stalled := range busySlots {
		w := limitedWorld(t, topicToTopics, input, inboxLimit)
		w.ticks(period)
		w.wantStandstill(stalled, 4*period)
		w.wantGroups(input)
		w.wantBoundedInboxes()
	}
}

// heartbeatFn emits for each key that it has seen, every second of the simulation's clock.
type heartbeatFn struct {
	Beats state.Value[int64]
	Beat  timers.ProcessingTime
}

func (fn *heartbeatFn) ProcessElement(_ state.Provider, tp timers.Provider, _, _ string, _ func(string)) {
	fn.Beat.Set(tp, time.Unix(0, 0))
}

func (fn *heartbeatFn) OnTimer(sp state.Provider, tp timers.Provider, _ string, _ timers.Context, emit func(string)) {
	beats, _, err := fn.Beats.Read(sp)
	if err = errors.Join(err, fn.Beats.Write(sp, beats+1)); err != nil {
		panic(err)
	}
	emit(strings.Repeat("-", 50))
	fn.Beat.Set(tp, time.Unix(beats+1, 0))
}

func TestTheClockAloneCannotFloodAStalledSlot(t *testing.T) {
	for name, build := range map[string]func(beam.Scope){
		"watermarks that follow it": func(s beam.Scope) {
			values := topicValues(s, "in", kafkaio.FollowClock())
			for i := range 8 {
				beam.Reshuffle(s.Scope(fmt.Sprint(i)), values)
			}
		},
		"timers that set themselves again": func(s beam.Scope) {
			step := &heartbeatFn{Beats: state.MakeValueState[int64]("beats"), Beat: timers.InProcessingTime("beat")}
			beam.Reshuffle(s, beam.ParDo(s, step, beam.ParDo(s, byFirstLetter, topicValues(s, "in"))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := limitedWorld(t, build, steadyTraffic(1, 30, 3, "abcdefghij"), inboxLimit)
			w.ticks(5)
			w.wantStandstill(0, 150)
			paused := w.Sent()
			w.ticks(10)
			if w.Sent() < paused+10*busySlots {
				t.Errorf("only %d records were sent after the stall", w.Sent()-paused)
			}
		})
	}
}

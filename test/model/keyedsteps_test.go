package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/weirtest"
)

var (
	dedupeNotes = weir.DedupeFn(noteKey)
	joinNotes   = weir.JoinFn(noteKey, noteKey, func(l, r note) (note, error) { return note{l.Key, l.Text + r.Text}, nil })
	concatenate = weir.AggregateFn(func(n note) (string, []string, error) { return n.Key, []string{n.Text}, nil }, func(a, b []string) []string { return append(a, b...) })
	showGroup   = weir.MapFn(func(w weir.Windowed[string, []string]) (note, error) {
		return note{w.Key, strings.Join(slices.Sorted(slices.Values(w.Value)), "")}, nil
	})
)

func TestDedupeTakesLateElementsForAsLongAsItCanTell(t *testing.T) {
	d := drive(t, writing(stampNote, func(f flow) weir.Composer[note] {
		return weir.Apply(f.read("in"), "Dedupe", dedupeNotes(10*time.Second))
	}))
	d.put("in", 100, "a", "first")
	d.put("in", 100, "b", "first")
	d.put("in", 100, "e", "first")
	d.put("in", 109, "b", "again")
	d.reach(120)
	d.Restart()
	d.put("in", 110, "a", "late, and known")
	d.put("in", 110, "c", "late")
	d.put("in", 109, "d", "too late")
	d.put("in", 119, "b", "seen at 109")
	d.want("{a first}@100", "{b first}@100", "{e first}@100", "{c late}@110", "Dedupe weir.lateError too late")

	d.reach(121)
	d.put("in", 100, "e", "forgotten")
	d.put("in", 100, "b", "too late, but known")
	d.put("in", 111, "e", "new")
	d.want("Dedupe weir.lateError forgotten", "{e new}@111")
}

func outerJoin(options ...weir.Option) func(flow) weir.Composer[note] {
	return func(f flow) weir.Composer[note] {
		pairs, left, right := weir.OuterJoin(f.read("left"), f.read("right"), "Join", joinNotes.Within(10*time.Second), options...)
		return pairs.Merge("All", left, right)
	}
}

func TestAnElementIsUnmatchedOnlyOnceItsSpanHasClosed(t *testing.T) {
	d := drive(t, writing(stampNote, outerJoin()))
	d.put("left", 100, "a", "A")
	d.put("left", 100, "b", "B")
	d.reach(110)
	d.want()
	d.Restart()
	d.put("right", 110, "a", "a")
	d.put("right", 109, "b", "b")
	d.want("{a Aa}@110", "Join weir.lateError b")
	d.reach(111)
	d.want("{b B}@110")
	d.EndInput()
	d.want()
}

func TestAllowedLatenessKeepsAJoinsSpansOpen(t *testing.T) {
	d := drive(t, writing(stampNote, outerJoin(weir.AllowedLateness(5*time.Second))))
	d.put("left", 100, "a", "A")
	d.put("left", 100, "b", "B")
	d.reach(115)
	d.put("right", 110, "a", "a")
	d.put("right", 109, "b", "b")
	d.want("{a Aa}@110", "Join weir.lateError b")
	d.reach(116)
	d.want("{b B}@115")
}

func TestAJoinDoesNotHoldTheWindowsBehindIt(t *testing.T) {
	d := drive(t, writing(stampNote, func(f flow) weir.Composer[note] {
		pairs := weir.Join(f.read("left"), f.read("right"), "Join", joinNotes.Within(time.Hour))
		return weir.Apply(weir.Apply(pairs, "Group", concatenate(window.NewFixedWindows(time.Minute))), "Show", showGroup)
	}))
	d.put("left", 10, "a", "A")
	d.put("right", 20, "a", "a")
	d.reach(60)
	d.want("{a Aa}@59")
}

func TestALateElementOfAnAggregateIsAFailureOrCorrectsTheResult(t *testing.T) {
	d := drive(t, writing(stampNote, func(f flow) weir.Composer[note] {
		groups := weir.Apply(f.read("in"), "Group", concatenate(window.NewFixedWindows(time.Minute)), weir.AllowedLateness(30*time.Second))
		return weir.Apply(groups, "Show", showGroup)
	}))
	d.put("in", 10, "a", "x")
	d.Restart()
	d.put("in", 20, "a", "y")
	d.reach(60)
	d.want("{a xy}@59")
	d.put("in", 30, "a", "z")
	d.want("{a xyz}@59")
	d.reach(91)
	d.put("in", 40, "a", "!")
	d.want("Group weir.lateError !")
}

func TestAggregatesTakeSessionsAndFeedStepsWithState(t *testing.T) {
	d := drive(t, writing(stampNote, func(f flow) weir.Composer[note] {
		sessions := weir.Apply(weir.Apply(f.read("in"), "Group", concatenate(window.NewSessions(10*time.Second))), "Show", showGroup)
		return weir.Apply(sessions, "Dedupe", dedupeNotes(time.Minute))
	}))
	for i, second := range []int64{1, 15, 8, 40, 200} {
		d.put("in", second, "a", fmt.Sprint(i))
	}
	d.reach(30)
	d.want("{a 012}@24")
	d.EndInput()
	d.want("{a 4}@209")
}

// recent tells each note what its key has had within the time to live.
type recent struct {
	Last   weir.ValueState[string]
	All    weir.ListState[string]
	ByText weir.MapState[string, bool]
	Clock  weir.ClockTimers
	Events weir.EventTimers
}

func (r *recent) tell(emit func(string)) {
	last, _ := r.Last.Get()
	var texts []string
	for text := range r.ByText.All() {
		texts = append(texts, text)
	}
	emit(fmt.Sprint(last, slices.Collect(r.All.All()), texts))
}

func (r *recent) Process(ctx context.Context, _ string, n note, emit func(string)) error {
	r.tell(emit)
	r.Last.Set(n.Text)
	r.All.Add(n.Text)
	r.ByText.Set(n.Text, true)
	switch n.Text {
	case "clock":
		r.Clock.Set("wake", time.Minute)
	case "event":
		r.Events.Set("wake", weir.EventTime(ctx).ToTime().Add(10*time.Second))
	case "never":
		r.Events.Set("wake", time.Unix(1<<60, 0))
	case "huge":
		r.ByText.Set(strings.Repeat("k", 100_000), true)
	}
	return nil
}

func (r *recent) OnTimer(_ context.Context, key, _ string, emit func(string)) error {
	if key == "bad" {
		panic(errors.New("boom"))
	}
	r.tell(emit)
	return nil
}

var keepRecent = weir.KeyedFn[*recent](noteKey)

func recentNotes(options ...weir.Option) func(flow) weir.Composer[string] {
	const ttl = 10 * time.Second
	return func(f flow) weir.Composer[string] {
		config := &recent{Last: weir.ValueState[string]{TTL: ttl}, All: weir.ListState[string]{TTL: ttl}, ByText: weir.MapState[string, bool]{TTL: ttl}}
		return weir.Apply(f.read("in"), "Recent", keepRecent(config), options...)
	}
}

func TestEachItemOfStateLivesForItsTTL(t *testing.T) {
	d := drive(t, writing(stampText, recentNotes()))
	d.put("in", 100, "a", "z")
	d.put("in", 105, "a", "y")
	d.put("in", 110, "a", "z")
	d.reach(111)
	d.Restart()
	d.put("in", 116, "a", "x")
	d.put("in", 127, "a", "w")
	d.want("[] []@100", "z[z] [z]@105", "y[z y] [y z]@110", "z[z] [z]@116", "[] []@127")

	d.reach(200)
	d.put("in", 127, "a", "late")
	d.reach(210)
	d.put("in", 210, "a", "v")
	d.want("[] []@127", "late[late] [late]@210")
}

func TestTimersFireByEachClockAfterARestart(t *testing.T) {
	d := drive(t, writing(stampText, recentNotes()))
	d.put("in", 100, "a", "clock")
	d.put("in", 100, "b", "event")
	d.put("in", 100, "bad", "event")
	d.want("[] []@100", "[] []@100", "[] []@100")
	d.Restart()
	d.AdvanceClock(59 * time.Second)
	d.want()
	d.AdvanceClock(time.Second)
	d.want(fmt.Sprint("clock[clock] [clock]@", d.Now().Unix()))
	d.reach(110)
	d.want()
	d.reach(111)
	d.want("event[event] [event]@110", "Recent *errors.errorString event")
	d.EndInput()
	d.want()
}

func TestWhatCannotBeStoredOrIsTooLateFailsItsCall(t *testing.T) {
	d := drive(t, writing(stampText, recentNotes(weir.AllowedLateness(time.Second))))
	d.reach(100)
	d.put("in", 100, "a", "never")
	d.put("in", 100, "a", "huge")
	d.put("in", 98, "a", "late")
	d.put("in", 99, "a", "fine")
	d.want("Recent weir.encodingError never", "Recent weir.encodingError huge", "Recent weir.lateError late", "[] []@99")
}

// The types of a later version.
type (
	widerNote struct {
		Key, Text string
		Added     int
	}
	laterRecent struct {
		Last   weir.ValueState[int]
		Clock  weir.ClockTimers
		Events weir.EventTimers
	}
)

func (*laterRecent) Process(context.Context, string, note, func(string)) error   { return nil }
func (*laterRecent) OnTimer(context.Context, string, string, func(string)) error { return nil }

var (
	widen      = weir.MapFn(func(n note) (widerNote, error) { return widerNote{Key: n.Key}, nil })
	joinWider  = weir.JoinFn(noteKey, func(n widerNote) string { return n.Key }, func(l note, _ widerNote) (note, error) { return l, nil })
	keepLater  = weir.KeyedFn[*laterRecent](noteKey)
	countNotes = weir.AggregateFn(func(n note) (string, int, error) { return n.Key, 1, nil }, func(a, b int) int { return a + b })
)

func TestAChangeThatWouldMisreadAStepsStateIsRefused(t *testing.T) {
	minutes := window.NewFixedWindows(time.Minute)
	for says, versions := range map[string][2]func(flow){
		`field "Added" of model.note was removed`: {
			func(f flow) {
				weir.Join(f.read("left"), weir.Apply(f.read("right"), "Widen", widen), "Join", joinWider.Within(time.Second))
			},
			func(f flow) { outerJoin()(f) },
		},
		"the origin": {
			func(f flow) { outerJoin()(f) },
			func(f flow) {
				weir.Join(f.read("left").WithoutOrigin(), f.read("right"), "Join", joinNotes.Within(time.Second))
			},
		},
		`the state "Last" was value string_utf8`: {func(f flow) { recentNotes()(f) }, func(f flow) { weir.Apply(f.read("in"), "Recent", keepLater(&laterRecent{})) }},
		"was a dedupe and is now a keyed step":   {func(f flow) { weir.Apply(f.read("in"), "Recent", dedupeNotes(0)) }, func(f flow) { recentNotes()(f) }},
		"the accumulator": {
			func(f flow) { weir.Apply(f.read("in"), "Group", concatenate(minutes)) },
			func(f flow) { weir.Apply(f.read("in"), "Group", countNotes(minutes)) },
		},
	} {
		d := drive(t, func(s beam.Scope, cluster kafkaio.Cluster) { versions[0](flow{s, cluster}) })
		d.RestartWith(func(s beam.Scope, cluster kafkaio.Cluster) { versions[1](flow{s, cluster}) })
		if err := d.Err(); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want a refusal that names %q", err, says)
		}
	}
}

func TestAJoinsSpanAndKindMayChangeWithItsState(t *testing.T) {
	d := drive(t, writing(stampNote, func(f flow) weir.Composer[note] {
		return weir.Join(f.read("left"), f.read("right"), "Join", joinNotes.Within(time.Second))
	}))
	d.put("left", 100, "a", "A")
	d.put("left", 100, "b", "B")
	d.RestartWith(writing(stampNote, outerJoin()))
	d.reach(105)
	d.put("right", 108, "a", "a")
	d.reach(111)
	d.want("{a Aa}@108", "{b B}@110")
}

type counter struct{ Count weir.ValueState[int] }

func (c *counter) Process(_ context.Context, _ string, _ note, emit func(string)) error {
	count, _ := c.Count.Get()
	c.Count.Set(count + 1)
	emit(fmt.Sprint(count + 1))
	return nil
}

type clockedCounter struct {
	Count weir.ValueState[int]
	Clock weir.ClockTimers
}

func (c *clockedCounter) Process(context.Context, string, note, func(string)) error {
	c.Clock.Set("tell", time.Second)
	return nil
}

func (c *clockedCounter) OnTimer(_ context.Context, _, _ string, emit func(string)) error {
	count, _ := c.Count.Get()
	emit(fmt.Sprint("counted ", count))
	return nil
}

var countByKey, tellCount = weir.KeyedFn[*counter](noteKey), weir.KeyedFn[*clockedCounter](noteKey)

func TestAKeyedStepMayGainAndLoseItsClockTimers(t *testing.T) {
	with := func(step weir.Step[note, string]) weirtest.Pipeline {
		return writing(stampText, func(f flow) weir.Composer[string] { return weir.Apply(f.read("in"), "Count", step) })
	}
	d := drive(t, with(countByKey(&counter{})), weirtest.ClockAt(time.Unix(100, 0)))
	d.put("in", 1, "a", "x")
	d.RestartWith(with(tellCount(&clockedCounter{})))
	d.put("in", 1, "a", "y")
	d.AdvanceClock(time.Second)
	d.put("in", 1, "a", "z")
	d.RestartWith(with(countByKey(&counter{})))
	d.AdvanceClock(time.Second)
	d.want("1@1", "counted 1@101", "Count weir.timerError z")
}

func TestStepsWithStateThatOnlyTheirOrderTellsApartAreRefused(t *testing.T) {
	p, s := beam.NewPipelineWithRoot()
	for range 2 {
		weir.Apply(weir.Of[note](s, beam.Create(s, note{})), "Dedupe", dedupeNotes(0))
	}
	if _, err := runner.Run(t.Context(), p, runner.Options{}); err == nil || !strings.Contains(err.Error(), "Give it a name of its own") {
		t.Errorf("got %v", err)
	}
}

package weir_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/weirstream/weir"
)

// tally has memory of its own, which its merge changes.
type tally struct{ ByText map[string]int }

var (
	sumSeconds = weir.AggregateFn(func(e event) (string, int, error) {
		if e.Text == "error" {
			return e.Key, 1000, errors.New("refused")
		}
		return eventKey(e), e.Second, nil
	}, func(a, b int) int { return a + b })

	countTexts = weir.AggregateFn(func(e event) (weir.KV[string, bool], tally, error) {
		return weir.KV[string, bool]{Key: e.Key}, tally{map[string]int{e.Text: 1}}, nil
	}, func(a, b tally) tally {
		for text, count := range b.ByText {
			a.ByText[text] += count
		}
		if a.ByText["oil"] > 0 && a.ByText["water"] > 0 {
			panic("they do not mix")
		}
		return a
	})
	describeTally = weir.MapFn(func(w weir.Windowed[weir.KV[string, bool], tally]) (string, error) {
		return fmt.Sprint(w.Key.Key, " ", w.Start.Unix(), "-", w.End.Unix(), " ", w.Value.ByText), nil
	})
)

func TestAnElementThatFailsDoesNotSpoilItsGroup(t *testing.T) {
	j := newJob(t)
	in := events(j, "a 1 x", "a 2 error", "a 3 keyless", "a 4 x", "a 61 x", "b 5 error", "c 6 x")
	sums := weir.Apply(in, "Sum", sumSeconds(minutes))
	byMinute, failures := collectResult(j, sums.Reshuffle("Reshuffle"))
	overall, _ := collectResult(j, weir.Apply(in, "Overall", sumSeconds(window.NewGlobalWindows())))
	j.run()

	type sum = weir.Windowed[string, int]
	at := func(second int64) time.Time { return time.Unix(second, 0).UTC() }
	wantInAnyOrder(t, byMinute.records(), []record[sum]{
		{sum{"a", 5, at(0), at(60)}, 59_999, "[0:60000)"}, {sum{"c", 6, at(0), at(60)}, 59_999, "[0:60000)"}, {sum{"a", 61, at(60), at(120)}, 119_999, "[60000:120000)"},
	})
	overall.want(sum{Key: "a", Value: 66}, sum{Key: "c", Value: 6})
	wantOrigins(failures, "Sum from a 2 error", "Sum from a 3 keyless", "Sum from b 5 error")
}

func TestEachWindowOfAnElementHasItsOwnAccumulator(t *testing.T) {
	j := newJob(t)
	tallies := weir.Apply(events(j, "a 15 x", "a 25 x", "a 16 y"), "Count", countTexts(window.NewSlidingWindows(10*time.Second, 20*time.Second)))
	described, failures := collectResult(j, weir.Apply(tallies, "Describe", describeTally))
	j.run()

	described.want("a 0-20 map[x:1 y:1]", "a 10-30 map[x:2 y:1]", "a 20-40 map[x:1]")
	wantFailures(failures)
}

func TestAPanicInAMergeFailsOnlyWhatCannotBeMerged(t *testing.T) {
	j := newJob(t)
	tallies := weir.Apply(events(j, "a 1 oil", "a 2 water", "a 3 oil", "a 4 oil", "b 1 oil", "c 1 oil", "c 2 water"), "Count", countTexts(minutes))
	described, failures := collectResult(j, weir.Apply(tallies, "Describe", describeTally))
	j.run()

	described.want("a 0-60 map[oil:3]", "b 0-60 map[oil:1]")
	wantOrigins(failures, "Count from a 2 water", "Count from c 1 oil", "Count from c 2 water")
	f := failures.values()[0]
	wantContains(t, f.InputElement, `"Value":false`)
	wantContains(t, f.ExceptionMessage+f.StackTrace, "panic: they do not mix", "aggregate_test.go")
}

func TestAnAggregateRefusesWindowsThatWouldLoseElements(t *testing.T) {
	c := events(newJob(t), "a 1 x")
	wantRefused(t, c, sumSeconds(nil), "window function is nil")
	wantRefused(t, c, sumSeconds(minutes, beam.Trigger(trigger.AfterCount(2))), "wrap it in trigger.Repeat")
}

var dedupeTallies = weir.DedupeFn(func(w weir.Windowed[string, int]) string { return w.Key })

func TestAStepWithStateRefusesElementsInSeveralWindows(t *testing.T) {
	c, sliding := events(newJob(t), "a 1 x"), window.NewSlidingWindows(time.Second, time.Minute)
	wantRefused(t, c.WindowInto("Slide", sliding), dedupeEvents(0), "sliding windows")
	wantRefused(t, c.WindowInto("Slide", sliding), sumSeconds(minutes), "sliding windows")
	sums := weir.Apply(c, "Sum", sumSeconds(sliding))
	weir.Apply(sums, "Each result is in one", dedupeTallies(0))
	slide := weir.Transform[weir.Windowed[string, int], weir.Windowed[string, int]](func(s beam.Scope, _ string, in beam.PCollection) weir.Result {
		return weir.Of[weir.Windowed[string, int]](s, beam.WindowInto(s, sliding, in)).Result()
	})
	wantRefused(t, weir.Apply(sums, "Transform", slide), dedupeTallies(0), "sliding windows")
	wantRefused(t, sums.WindowInto("Slide", sliding), dedupeTallies(0), "sliding windows")
}

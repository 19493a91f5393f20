package model

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

// No one record may stop, hang or spoil a step with state.

var (
	errBad    = errors.New("it is bad")
	noteText  = weir.MapFn(func(n note) (string, error) { return n.Text, nil })
	askForRow = weir.LeftLookupFn(noteKey, func(n note, _ int, _ bool) (string, error) {
		if n.Text == "bad" {
			return "", weir.Transient(errBad)
		}
		return n.Text, nil
	})
	pairGood = weir.JoinFn(noteKey, noteKey, func(l, r note) (string, error) {
		if r.Text == "bad" {
			return "", errBad
		}
		return l.Text + r.Text, nil
	})
)

func TestAStepWithStateWaitsForOneElementOnlyForATime(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		return weir.Apply(f.read("in").With(weir.PauseOnOutage(5, time.Second, time.Second)), "Lookup", askForRow(f.table()))
	}))
	d.put("in", 1, "a", "bad")
	d.put("in", 1, "a", "good")
	if letters := d.DeadLetters("dlq"); len(letters) != 1 || letters[0].Attempts < 120 || letters[0].Attempts > 241 {
		t.Errorf("want one failure after two minutes of pauses of up to a second, got %v", letters)
	}
	d.want("good@1")
}

func TestOneElementOfAJoinIsNoRunOfFailures(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		return weir.Join(f.read("l"), f.read("r"), "Join", pairGood.Within(time.Minute),
			weir.MaxConsecutiveFailures(2), weir.MaxFailureShare(0.05, 100), weir.FailUnmatched())
	}), weirtest.Slots(1))
	var want []string
	for i := range 6 {
		d.put("l", 1, "a", "paired")
		d.put("l", 1, fmt.Sprint(i), "alone")
		want = append(want, "Join *errors.errorString paired", "Join weir.unmatchedError alone")
	}
	d.Start()
	d.put("r", 1, "a", "bad")
	d.reach(100)
	d.want(want...)

	d.put("r", 200, "a", "bad")
	d.put("l", 200, "b", "x")
	d.put("r", 200, "b", "y")
	d.want("xy@200")
	for range 3 {
		d.put("l", 200, "a", "later")
	}
	d.want(slices.Repeat([]string{"Join *errors.errorString later"}, 3)...)

	for _, key := range []string{"c", "d", "e"} {
		d.put("l", 200, key, "x")
		d.put("r", 200, key, "bad")
	}
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "more than 2 elements in a row") {
		t.Errorf("three bad elements in a row gave %v", err)
	}
}

var (
	countOut = weir.FlatMapFn(func(n note) (notes []note, err error) {
		count, err := strconv.Atoi(n.Text)
		for i := range count {
			notes = append(notes, note{n.Key, fmt.Sprint(i)})
		}
		return notes, err
	})
	refuseBatchWithTen = weir.BatchFn(8, func(_ context.Context, batch []note) (outcomes []weir.Outcome[note], _ error) {
		for _, n := range batch {
			if n.Text == "10" {
				return nil, errBad
			}
			outcomes = append(outcomes, weir.Outcome[note]{Value: n})
		}
		return outcomes, nil
	})
)

func TestOneBatchIsNoRunOfFailures(t *testing.T) {
	d := drive(t, writing(stampNote, func(f flow) weir.Composer[note] {
		return weir.Apply(weir.Apply(f.read("in"), "Many", countOut), "Batch", refuseBatchWithTen, weir.MaxConsecutiveFailures(2))
	}))
	d.put("in", 1, "a", "24")
	if out, letters := d.Read("out"), d.DeadLetters("dlq"); len(out) != 16 || len(letters) != 8 {
		t.Errorf("%d outputs and %d failures", len(out), len(letters))
	}
}

type textCounts struct{ By map[string]int }

var (
	// Its merge panics if it has to add to a nil map, and at the text "bad".
	tallyTexts = weir.AggregateFn(func(n note) (string, textCounts, error) {
		if n.Text == "" {
			return n.Key, textCounts{}, nil
		}
		return n.Key, textCounts{map[string]int{n.Text: 1}}, nil
	}, func(a, b textCounts) textCounts {
		for text, count := range b.By {
			a.By[text] += count
		}
		if a.By["bad"] > 0 {
			panic(errBad)
		}
		return a
	})
	showTally = weir.MapFn(func(w weir.Windowed[string, textCounts]) (string, error) { return fmt.Sprint(w.Value.By), nil })
)

func TestAGroupGoesOnWithoutAnElementThatCannotBeMerged(t *testing.T) {
	tallied := func(windows *window.Fn, opts ...beam.WindowIntoOption) driven {
		d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
			return weir.Apply(weir.Apply(f.read("in"), "Tally", tallyTexts(windows, opts...)), "Show", showTally)
		}))
		for _, text := range []string{"", "x", "bad", "y"} {
			d.put("in", 1, "a", text)
			d.Restart()
		}
		return d
	}
	d := tallied(window.NewFixedWindows(time.Minute))
	d.reach(60)
	d.want("map[x:1 y:1]@59", "Tally *errors.errorString bad")

	out := tallied(window.NewGlobalWindows(), beam.Trigger(trigger.Always())).Read("out")
	if len(out) != 4 || !strings.HasPrefix(string(out[3].Value), "map[x:1 y:1]@") {
		t.Errorf("the running totals are %v", out)
	}
}

var millisInValue = kafkaio.EventTime(func(r kafkaio.Record) (time.Time, bool) {
	n, err := strconv.ParseInt(string(r.Value), 10, 64)
	return time.UnixMilli(n), err == nil
})

func TestAnElementWithAnExtremeTimeOrKeyEndsOnce(t *testing.T) {
	type chain = weir.Composer[note]
	aggregate := func(windows *window.Fn) func(flow, chain) weir.Composer[string] {
		return func(_ flow, c chain) weir.Composer[string] {
			return weir.Apply(weir.Apply(c, "Step", tallyTexts(windows)), "Show", showTally)
		}
	}
	for name, step := range map[string]func(flow, chain) weir.Composer[string]{
		"dedupe": func(_ flow, c chain) weir.Composer[string] {
			return weir.Apply(weir.Apply(c, "Step", dedupeNotes(time.Hour)), "Text", noteText)
		},
		"join": func(f flow, c chain) weir.Composer[string] {
			_, unmatched := weir.LeftJoin(c, f.read("r"), "Step", pairGood.Within(time.Hour))
			return weir.Apply(unmatched, "Text", noteText)
		},
		"keyed": func(_ flow, c chain) weir.Composer[string] {
			return weir.Apply(c, "Step", keepRecent(&recent{Last: weir.ValueState[string]{TTL: time.Minute}}))
		},
		"as of": func(f flow, c chain) weir.Composer[string] {
			return weir.Apply(c, "Step", maybeRow(f.table().AsOfEventTime(time.Hour)))
		},
		"fixed":    aggregate(window.NewFixedWindows(time.Minute)),
		"sessions": aggregate(window.NewSessions(48 * time.Hour)),
	} {
		t.Run(name, func(t *testing.T) {
			d := drive(t, writing(stampText, func(f flow) weir.Composer[string] { return step(f, f.read("in", millisInValue)) }))
			const most, day = math.MaxInt64 / 1000, 86_400_000
			count := 1
			d.put("in", 1, "", "no time")
			for _, at := range []int64{-most, -most + 1, -1, 0, most - day - 1, most - day, most, math.MaxInt64} {
				for _, key := range []string{"\xff\x00", strings.Repeat("k", 300_000)} {
					count++
					d.put("in", 1, fmt.Sprint(key, count), fmt.Sprint(at))
				}
			}
			d.Restart()
			d.EndInput()
			if out, letters := d.Read("out"), d.DeadLetters("dlq"); len(out)+len(letters) != count {
				t.Errorf("%d elements gave %d outputs and %d failures", count, len(out), len(letters))
			}
		})
	}
}

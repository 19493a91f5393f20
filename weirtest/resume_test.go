package weirtest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

// flaws has the texts at which steps fail, and the calls that they have had. Only tests that are not parallel use it.
var flaws struct {
	sync.Mutex
	bad   []string
	calls []string
}

func failAt(t *testing.T, bad ...string) {
	flaws.bad, flaws.calls = bad, nil
	t.Cleanup(func() { flaws.bad = nil })
}

func attempt(step, text string) error {
	flaws.Lock()
	defer flaws.Unlock()
	call := step + " " + text
	if flaws.calls = append(flaws.calls, call); slices.Contains(flaws.bad, call) {
		return weir.Transient(errors.New("it is bad"))
	}
	return nil
}

func wantCalls(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(flaws.calls, want) {
		t.Errorf("the calls were %q, want %q", flaws.calls, want)
	}
	flaws.calls = nil
}

type (
	item struct {
		Name  string
		Count int32
	}
	// widerItem and poorerItem are item in later builds.
	widerItem struct {
		Note  string
		Name  string
		Count int64
	}
	poorerItem struct{ Name string }
)

type stamped struct{ Step string }

func (s *stamped) Process(ctx context.Context, it item, emit func(kafkaio.Record)) error {
	emit(record(it.Name, fmt.Sprint(it.Count, "@", weir.EventTime(ctx).ToTime().Sub(morning)), morning))
	return attempt(s.Step, it.Name)
}

type counting struct{ Seen weir.ValueState[int32] }

func (c *counting) Process(_ context.Context, _ string, it item, emit func(item)) error {
	it.Count, _ = c.Seen.Get()
	c.Seen.Set(it.Count + 1)
	emit(it)
	return attempt("Count", it.Name)
}

func itemName(it item) string { return it.Name }

func splitAs[T any](make func(name string) T) weir.Step[kafkaio.Record, T] {
	return weir.FlatMapFn(func(r kafkaio.Record) (items []T, _ error) {
		for name := range strings.FieldsSeq(string(r.Value)) {
			items = append(items, make(name))
		}
		return items, attempt("Split", string(r.Value))
	})
}

func encodeAs[T any]() weir.Step[T, kafkaio.Record] {
	return weir.MapFn(func(it T) (kafkaio.Record, error) {
		return record("", fmt.Sprintf("%+v", it), morning), attempt("Encode", "")
	})
}

var (
	split       = splitAs(func(name string) item { return item{name, 7} })
	splitWider  = splitAs(func(name string) widerItem { return widerItem{Name: name} })
	splitPoorer = splitAs(func(name string) poorerItem { return poorerItem{name} })

	encodeItem, encodeWider, encodePoorer = encodeAs[item](), encodeAs[widerItem](), encodeAs[poorerItem]()
	encodeTotal                           = encodeAs[weir.Windowed[string, int32]]()

	check    = weir.MapFn(func(it item) (item, error) { return it, attempt("Check", it.Name) })
	checkAll = weir.BatchFn(10, func(_ context.Context, batch []item) (all []weir.Outcome[item], _ error) {
		for _, it := range batch {
			all = append(all, weir.Outcome[item]{Value: it, Err: attempt("Check", it.Name)})
		}
		return all, nil
	})
	stamp     = weir.StructFn[*stamped]()
	count     = weir.KeyedFn[*counting](itemName)
	onceEach  = weir.DedupeFn(itemName)
	sumItems  = weir.AggregateFn(func(it item) (string, int32, error) { return "all", it.Count, attempt("Check", it.Name) }, func(a, b int32) int32 { return a + b })
	matchUp   = weir.JoinFn(func(item) int { return 0 }, func(item) int { return 0 }, pairItems)
	hideItems = weir.InputFn(func(item) string { return "hidden" })
	plainText = weir.OriginFn(func(kafkaio.Record) string { return "hidden" })
)

func pairItems(l, r item) (item, error) {
	return item{Name: l.Name + r.Name}, attempt("Pair", l.Name+r.Name)
}

type items = weir.Composer[item]

func resumable(s beam.Scope, cluster kafkaio.Cluster, topic string) weir.Composer[kafkaio.Record] {
	return weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, topic)).WithOrigin(dlq.KafkaOrigin).With(weir.Resumable())
}

func finish(s beam.Scope, cluster kafkaio.Cluster, c weir.Composer[kafkaio.Record]) {
	dlq.EndInTopic(s, cluster, "out", c)
	dlq.Write(s, cluster, "dlq", weir.Failures(c))
}

// stamping splits records into items, and writes what middle makes of those with their event times.
func stamping(middle func(items) items) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		finish(s, cluster, weir.Apply(middle(weir.Apply(resumable(s, cluster, "in"), "Split", split)), "Stamp", stamp(&stamped{"Stamp"})))
	}
}

func putAt(d *weirtest.Driver, topic, value string, minute int) {
	d.PutRecords(topic, record("k", value, morning.Add(time.Duration(minute)*time.Minute)))
}

// wantLetters takes the new letters, each as its step, its error's type, its origin and its count of resumes.
func wantLetters(t *testing.T, d *weirtest.Driver, want ...string) {
	t.Helper()
	var got []string
	for _, f := range d.DeadLetters("dlq") {
		source, _ := dlq.KafkaRecord(f)
		text := fmt.Sprintf("%s %s %q", f.PipelineStep, strings.TrimPrefix(f.ExceptionType, "*errors.errorString"), source.Value)
		for _, h := range source.Headers {
			if h.Key == "__weir.resume.count" {
				text += " after " + string(h.Value)
			}
		}
		got = append(got, strings.Join(strings.Fields(text), " "))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got the letters %q, want %q", got, want)
	}
}

func TestAResumedElementRepeatsNothingBeforeOrBesideItsStep(t *testing.T) {
	for name, step := range map[string]func(items) items{
		"a function":        func(c items) items { return weir.Apply(c, "Check", check) },
		"concurrent calls":  func(c items) items { return weir.Apply(c, "Check", check, weir.Concurrent(4)) },
		"a batch":           func(c items) items { return weir.Apply(c, "Check", checkAll) },
		"a branch":          func(c items) items { taken, _ := weir.Branch(c, "Check", check); return taken },
		"behind a shuffle":  func(c items) items { return weir.Apply(c.Reshuffle("Spread"), "Check", check) },
		"before a shuffle":  func(c items) items { return weir.Apply(c, "Check", check).Reshuffle("Spread") },
		"before a merge":    func(c items) items { return weir.Apply(c, "Check", check).Merge("Merge") },
		"behind a dedupe":   func(c items) items { return weir.Apply(weir.Apply(c, "Once", onceEach(time.Hour)), "Check", check) },
		"before a dedupe":   func(c items) items { return weir.Apply(weir.Apply(c, "Check", check), "Once", onceEach(time.Hour)) },
		"without an origin": func(c items) items { return weir.Apply(c.WithoutOrigin(), "Check", check) },
		"losing its origin": func(c items) items { return weir.Apply(c, "Check", check).WithoutOrigin() },
		"in a window": func(c items) items {
			return weir.Apply(c.WindowInto("Daily", window.NewFixedWindows(24*time.Hour)), "Check", check)
		},
		"before a window": func(c items) items {
			return weir.Apply(c, "Check", check).WindowInto("Daily", window.NewFixedWindows(24*time.Hour))
		},
	} {
		t.Run(name, func(t *testing.T) {
			failAt(t, "Check b")
			d := weirtest.NewDriver(t, stamping(step))
			putAt(d, "in", "a b c", 1)
			putAt(d, "in", "d", 30)
			if got := d.Read("out"); len(got) != 3 || len(d.DeadLetters("dlq")) != 1 {
				t.Fatalf("at first it has written %q", texts(got))
			}
			d.Restart()
			failAt(t)
			d.Resume("dlq")
			expect(t, d.Read("out"), "b=7@1m0s")
			wantCalls(t, "Check b", "Stamp b")
			d.EndInput()
			wantLetters(t, d)
		})
	}
}

func TestASecondFailureIsANewLetterWithTheOriginAndItsCount(t *testing.T) {
	failAt(t, "Split a", "Check a", "Count a", "Stamp a")
	d := weirtest.NewDriver(t, stamping(func(c items) items { return weir.Apply(weir.Apply(c, "Check", check), "Count", count(&counting{})) }))
	putAt(d, "in", "a", 1)
	wantLetters(t, d, `Split "a"`)
	d.Resume("dlq")
	wantLetters(t, d, `Split "a" after 1`)
	for i, next := range []string{"Check", "Count", "Stamp"} {
		flaws.bad = flaws.bad[1:]
		d.Resume("dlq")
		wantLetters(t, d, fmt.Sprintf(`%s "a" after %d`, next, i+2))
	}
	failAt(t)
	d.Resume("dlq")
	putAt(d, "in", "a", 2)
	expect(t, d.Read("out"), "a=0@1m0s", "a=1@2m0s") // The state has counted it once.
}

func TestAStepThatPausesGetsItsResumedElementsToo(t *testing.T) {
	pausing := stamping(func(c items) items {
		return weir.Apply(c, "Check", check, weir.PauseOnOutage(2, time.Second, time.Second))
	})
	failAt(t, "Check a")
	d := weirtest.NewDriver(t, pausing)
	putAt(d, "in", "a", 1)
	d.AdvanceClock(time.Hour)
	wantLetters(t, d, `Check "a"`)
	d.Resume("dlq")
	failAt(t)
	d.AdvanceClock(time.Second)
	expect(t, d.Read("out"), "a=7@1m0s")
}

func encoding[T any](name string, first weir.Step[kafkaio.Record, T], then weir.Step[T, kafkaio.Record], opts ...weir.Option) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		finish(s, cluster, weir.Apply(weir.Apply(resumable(s, cluster, "in"), "Split", first), name, then, opts...))
	}
}

func TestAnInputWhoseStructHasGainedFieldsStillResumes(t *testing.T) {
	failAt(t, "Encode ")
	d := weirtest.NewDriver(t, encoding("Encode", split, encodeItem))
	putAt(d, "in", "a", 1)
	d.RestartWith(encoding("Encode", splitWider, encodeWider))
	failAt(t)
	d.Resume("dlq")
	expect(t, d.Read("out"), "={Note: Name:a Count:7}")
}

func TestALetterThatCannotBeResumedSaysWhy(t *testing.T) {
	first := encoding("Encode", split, encodeItem)
	plain := func(origin weir.Origin[kafkaio.Record], opts ...weir.Option) weirtest.Pipeline {
		return func(s beam.Scope, cluster kafkaio.Cluster) {
			in := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "in")).WithOrigin(origin).With(opts...)
			finish(s, cluster, weir.Apply(weir.Apply(in, "Split", split), "Encode", encodeItem))
		}
	}
	for _, c := range []struct {
		want          string
		before, after weirtest.Pipeline
	}{
		{`its step is gone: the application now has no resumable step "Encode"`, first, encoding("Write", split, encodeItem)},
		{`field "Count" of the input was removed`, first, encoding("Encode", splitPoorer, encodePoorer)},
		{"its input is masked", encoding("Encode", split, encodeItem, hideItems), first},
		{"its input is masked", plain(plainText, weir.Resumable()), first},
		{"it has no stored input", plain(dlq.KafkaOrigin, weir.EncodeElements()), first},
	} {
		failAt(t, "Encode ")
		got := fatalOf(t, func(t testing.TB) {
			d := weirtest.NewDriver(t, c.before)
			putAt(d, "in", "a", 1)
			d.RestartWith(c.after)
			d.Resume("dlq")
		})
		if !strings.Contains(got, c.want) {
			t.Errorf("the test failed with %q, want %q", got, c.want)
		}
	}
}

func TestAMaskedInputIsInALetterOnlyWithEncodeElements(t *testing.T) {
	for _, encoded := range []bool{false, true} {
		failAt(t, "Encode ")
		opts := []weir.Option{hideItems}
		if encoded {
			opts = append(opts, weir.EncodeElements())
		}
		d := weirtest.NewDriver(t, encoding("Encode", split, encodeItem, opts...))
		putAt(d, "in", "a", 1)
		if in, err := weir.DecodeInput[item](d.DeadLetters("dlq")[0]); (err == nil) != encoded || encoded && in != (item{"a", 7}) {
			t.Errorf("with EncodeElements %v the input is %v: %v", encoded, in, err)
		}
	}
}

func TestAnElementThatWasSentAgainDoesNotVanishInADedupe(t *testing.T) {
	failAt(t, "Check a")
	d := weirtest.NewDriver(t, stamping(func(c items) items { return weir.Apply(weir.Apply(c, "Check", check), "Once", onceEach(time.Hour)) }))
	putAt(d, "in", "a", 1)
	wantLetters(t, d, `Check "a"`)
	failAt(t)
	putAt(d, "in", "a a", 2)
	replayed := record("k", "a b", morning.Add(3*time.Minute))
	replayed.Headers = []kafkaio.Header{{Key: "__weir.replay.count", Value: []byte("1")}}
	d.PutRecords("in", replayed)
	d.Resume("dlq", "Check")
	expect(t, d.Read("out"), "a=7@2m0s", "b=7@3m0s")
	wantLetters(t, d, `Once weir.duplicateError "a b"`, `Once weir.duplicateError "a" after 1`)
}

func TestAResumedElementWhoseWindowHasClosedIsALetterThatSaysSo(t *testing.T) {
	hourly := window.NewFixedWindows(time.Hour)
	for step, sum := range map[string]func(items) weir.Composer[kafkaio.Record]{
		"Sum": func(c items) weir.Composer[kafkaio.Record] {
			return weir.Apply(weir.Apply(c, "Sum", sumItems(hourly)), "Encode", encodeTotal)
		},
		"Check": func(c items) weir.Composer[kafkaio.Record] {
			return weir.Apply(weir.Apply(c.WindowInto("Hourly", hourly), "Check", check), "Encode", encodeItem)
		},
		"Hourly": func(c items) weir.Composer[kafkaio.Record] {
			return weir.Apply(weir.Apply(c, "Check", check).WindowInto("Hourly", hourly), "Encode", encodeItem)
		},
	} {
		t.Run(step, func(t *testing.T) {
			failAt(t, "Check closed", "Check open")
			d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
				finish(s, cluster, sum(weir.Apply(resumable(s, cluster, "in"), "Split", split)))
			})
			putAt(d, "in", "closed", 1)
			putAt(d, "in", "open", 61)
			d.AdvanceWatermark(morning.Add(90 * time.Minute))
			d.DeadLetters("dlq")
			failAt(t)
			d.Resume("dlq")
			d.EndInput()
			wantLetters(t, d, step+` weir.lateError "closed" after 1`)
			if got := texts(d.Read("out")); len(got) != 1 || !strings.Contains(got[0], "open") && !strings.Contains(got[0], "Value:7 Start:2010-12-01 09:00") {
				t.Errorf("it has written %q", got)
			}
		})
	}
}

func TestAnAggregatesResultIsResumedAfterItsWindowHasClosed(t *testing.T) {
	failAt(t, "Encode ")
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		sums := weir.Apply(weir.Apply(resumable(s, cluster, "in"), "Split", split), "Sum", sumItems(window.NewFixedWindows(time.Hour)))
		finish(s, cluster, weir.Apply(sums, "Encode", encodeTotal))
	})
	putAt(d, "in", "a b", 1)
	d.AdvanceWatermark(morning.Add(48 * time.Hour))
	d.Resume("dlq")
	if letters := d.DeadLetters("dlq"); len(letters) != 2 || letters[1].HasOrigin || !strings.Contains(string(letters[1].InputElementBytes), `"resumes":1`) {
		t.Fatalf("the letters are %+v", letters)
	}
	failAt(t)
	d.Resume("dlq")
	expect(t, d.Read("out"), "={Key:all Value:14 Start:2010-12-01 08:00:00 +0000 UTC End:2010-12-01 09:00:00 +0000 UTC}")
}

func joining(opts ...weir.Option) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		left, right := weir.Apply(resumable(s, cluster, "in"), "Split", split), weir.Apply(resumable(s, cluster, "right"), "SplitRight", split)
		pairs, alone := weir.LeftJoin(left, right, "Join", matchUp.Within(10*time.Minute), opts...)
		finish(s, cluster, weir.Apply(pairs.Merge("All", alone), "Stamp", stamp(&stamped{"Stamp"})))
	}
}

func TestAPairThatHasFailedIsResumedWithoutItsElementsOtherPairs(t *testing.T) {
	failAt(t, "Pair ay")
	d := weirtest.NewDriver(t, joining())
	putAt(d, "in", "a", 1)
	putAt(d, "right", "x y", 2)
	expect(t, d.Read("out"), "ax=0@2m0s")
	d.Resume("dlq")
	wantLetters(t, d, `Join "a"`, `Join "a" after 1`)
	failAt(t)
	d.Resume("dlq")
	putAt(d, "right", "z", 3)
	d.EndInput()
	expect(t, d.Read("out"), "ay=0@2m0s", "az=0@3m0s")
}

func TestALateElementThatIsResumedAtAJoinMeetsAPartnerThatIsStillStored(t *testing.T) {
	failAt(t)
	d := weirtest.NewDriver(t, joining(weir.FailUnmatched()))
	putAt(d, "right", "x", 9)
	d.AdvanceWatermark(morning.Add(15 * time.Minute))
	putAt(d, "in", "a", 1)
	wantLetters(t, d, `Join weir.lateError "a"`)
	d.Resume("dlq")
	d.EndInput()
	expect(t, d.Read("out"), "ax=0@9m0s")
	wantLetters(t, d)
}

func TestALateElementIsNotTakenForUnmatchedIfItsPartnerMayHaveBeenDropped(t *testing.T) {
	failAt(t)
	d := weirtest.NewDriver(t, joining())
	putAt(d, "right", "x", 1)
	d.AdvanceWatermark(morning.Add(time.Hour))
	putAt(d, "in", "a", 1)
	putAt(d, "right", "y", 30)
	wantLetters(t, d, `Join weir.lateError "a"`, `Join weir.lateError "y"`)
	d.Resume("dlq")
	d.EndInput()
	expect(t, d.Read("out"))
	wantLetters(t, d, `Join weir.unmatchedError "a" after 1`, `Join weir.unmatchedError "y" after 1`)
}

func TestTwoResumableStepsOfOneNameAreRefused(t *testing.T) {
	got := fatalOf(t, func(t testing.TB) {
		weirtest.NewDriver(t, both(encoding("Encode", split, encodeItem), encoding("Other", split, encodeItem)))
	})
	if !strings.Contains(got, `two resumable steps are named "`) {
		t.Errorf("the test failed with %q", got)
	}
}

func TestResumedElementsThatFailAgainDoNotStopTheJob(t *testing.T) {
	for name, step := range map[string]func(items) items{
		"in a twin":         func(c items) items { return weir.Apply(c, "Check", check) },
		"without an origin": func(c items) items { return weir.Apply(c.WithoutOrigin(), "Check", check) },
		"with state":        func(c items) items { return weir.Apply(c, "Check", count(&counting{})) },
	} {
		t.Run(name, func(t *testing.T) {
			failAt(t, "Check a", "Count a")
			d := weirtest.NewDriver(t, stamping(func(c items) items { return step(c.With(weir.MaxConsecutiveFailures(2))) }), weirtest.Slots(1))
			putAt(d, "in", "a b a b a b", 1)
			d.Resume("dlq")
			if letters := d.DeadLetters("dlq"); len(letters) != 6 {
				t.Errorf("there are %d letters", len(letters))
			}
		})
	}
}

var checkRecord = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) { return r, attempt("Check", string(r.Value)) })

func TestARecordThatIsResumedAndPassedOnHasOnlyItsOwnHeaders(t *testing.T) {
	failAt(t, "Check a")
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		finish(s, cluster, weir.Apply(resumable(s, cluster, "in"), "Check", checkRecord))
	})
	putAt(d, "in", "a", 1)
	d.Resume("dlq")
	wantLetters(t, d, `Check "a"`, `Check "a" after 1`)
	failAt(t)
	d.Resume("dlq")
	if out := d.Read("out"); len(out) != 1 || len(out[0].Headers) > 0 {
		t.Errorf("it has written %+v", out)
	}
}

func TestABranchThatIsTheFirstStepCountsItsResumes(t *testing.T) {
	failAt(t, "Check a")
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		taken, _ := weir.Branch(resumable(s, cluster, "in"), "Check", checkRecord)
		finish(s, cluster, taken)
	})
	putAt(d, "in", "a", 1)
	d.Resume("dlq")
	wantLetters(t, d, `Check "a"`, `Check "a" after 1`)
}

func TestAChainThatHasEndedLeavesTheOthersResumable(t *testing.T) {
	failAt(t, "Check live", "Check oldrow")
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		old := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "old", kafkaio.StopAtEnd())).WithOrigin(dlq.KafkaOrigin).With(weir.Resumable())
		filled := weir.Apply(weir.Apply(old, "Row", addRow(kafkaio.Table(s, cluster, "rows", valueText))), "Old", checkRecord)
		finish(s, cluster, weir.Apply(resumable(s, cluster, "in"), "Live", checkRecord).Merge("All", filled.Reshuffle("Spread")))
	})
	d.Put("rows", "k", "row")
	putAt(d, "old", "old", 0)
	putAt(d, "in", "live", 1)
	wantLetters(t, d, `Live "live"`, `Old "old"`)
	d.Restart()
	failAt(t)
	d.Resume("dlq")
	expect(t, d.Read("out"), "k=live")
	wantLetters(t, d, `Old weir.resumeError "old" after 1`)
}

func init() { beam.RegisterFunction(underOneKey) }

func underOneKey(beam.T) (int, int) { return 0, 1 }

func TestAnElementThatAPlainGroupingMightDropIsNotResumed(t *testing.T) {
	hourly := window.NewFixedWindows(time.Hour)
	for name, c := range map[string]struct {
		output  func(beam.Scope, items) beam.PCollection
		refused bool
	}{
		"Beam's windows": {func(s beam.Scope, c items) beam.PCollection {
			return beam.WindowInto(s, hourly, weir.Apply(c, "Encode", encodeItem).Result().Output)
		}, true},
		"an aggregate's windows": {func(_ beam.Scope, c items) beam.PCollection {
			return weir.Apply(weir.Apply(c, "Sum", sumItems(hourly)), "Encode", encodeTotal).Result().Output
		}, true},
		"the chain's windows": {func(_ beam.Scope, c items) beam.PCollection {
			return weir.Apply(c.WindowInto("Hourly", hourly), "Encode", encodeItem).Result().Output
		}, false},
	} {
		failAt(t, "Encode ")
		got := fatalOf(t, func(t testing.TB) {
			d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
				all := weir.Apply(resumable(s, cluster, "in"), "Split", split)
				beam.GroupByKey(s.Scope("Plain"), beam.ParDo(s, underOneKey, c.output(s, all)))
				dlq.Write(s, cluster, "dlq", weir.Failures(all))
			})
			putAt(d, "in", "a", 1)
			d.AdvanceWatermark(morning.Add(2 * time.Hour))
			d.Resume("dlq")
		})
		if strings.Contains(got, `it might vanish: it would reach "Plain/`) != c.refused || !c.refused && got != "" {
			t.Errorf("in %s the test failed with %q", name, got)
		}
	}
}

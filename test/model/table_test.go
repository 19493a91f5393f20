package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

// positive is a struct step that leaves out the rows whose value is "0".
type positive struct{ ready bool }

func (p *positive) Setup() { p.ready = true }

func (p *positive) Process(_ context.Context, r kafkaio.Record, emit func(int)) error {
	if p.ready && string(r.Value) != "0" {
		emit(len(r.Value))
	}
	return nil
}

var (
	withNumber = weir.LookupFn(noteKey, func(n note, row int) (string, error) { return fmt.Sprint(n.Text, row), nil })
	maybeRow   = weir.LeftLookupFn(noteKey, func(n note, row int, found bool) (string, error) { return fmt.Sprint(n.Text, row, found), nil })
	rowLengths = weir.StructFn[*positive]()(&positive{})
	maskRecord = weir.InputFn(func(kafkaio.Record) string { return "a row" })
)

func (f flow) table() weir.Table[int] { return kafkaio.Table(f.Scope, f.cluster, "rows", noteNumber) }

func (d driven) remove(second int64, key string) {
	d.PutRecords("rows", kafkaio.Record{Key: []byte(key), Timestamp: time.Unix(second, 0)})
}

// eachPlacement runs a test with a table that is sharded, and with one that is in every slot.
func eachPlacement(t *testing.T, test func(t *testing.T, table func(flow) weir.Table[int])) {
	t.Run("sharded", func(t *testing.T) { test(t, flow.table) })
	t.Run("broadcast", func(t *testing.T) { test(t, func(f flow) weir.Table[int] { return f.table().Broadcast() }) })
}

func TestATableIsLoadedFirstAtEveryStart(t *testing.T) {
	eachPlacement(t, func(t *testing.T, table func(flow) weir.Table[int]) {
		d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
			// The elements reach the lookup through the inboxes, as the rows do.
			return weir.Apply(f.read("in").Reshuffle("Spread"), "Lookup", withNumber(table(f)), weir.FailUnmatched())
		}), weirtest.Slots(4), weirtest.Partitions(2, "rows"))
		long := strings.Repeat("k", 1000)
		for start := range 2 {
			var want []string
			for i := range 8 {
				key := fmt.Sprint(long[:i*100], start, i)
				d.put("in", 1, key, "x")
				d.put("rows", 2, key, "-1")
				d.put("rows", 1000, key, fmt.Sprint(i))
				want = append(want, fmt.Sprint("x", i, "@1"))
			}
			d.want(want...)
			d.Restart()
		}
	})
}

func TestLaterRowsApplyAsTheyCome(t *testing.T) {
	eachPlacement(t, func(t *testing.T, table func(flow) weir.Table[int]) {
		d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
			rows, in := table(f), f.read("in")
			return weir.Apply(in, "Inner", withNumber(rows)).Merge("Both", weir.Apply(in, "Left", maybeRow(rows)))
		}))
		d.Start()
		d.put("in", 1, "a", "x")
		d.want("x0 false@1")
		d.put("rows", 5, "a", "7")
		d.put("rows", 6, "a", "seven")
		d.PutRecords("rows", kafkaio.Record{Value: []byte("8")})
		d.put("in", 2, "a", "y")
		d.want("y7@2", "y7 true@2", "Table(rows) *strconv.NumError seven", "Table(rows) weir.nullKeyError 8")
		d.remove(7, "a")
		d.put("in", 3, "a", "z")
		d.want("z0 false@3")
	})
}

func TestATableHoldsNoWatermarkAndEndsWithItsStreams(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		// Only the read's own end moves the watermark here.
		found := weir.Apply(f.read("in", kafkaio.StopAtEnd()), "Lookup", withNumber(f.table()))
		return weir.Apply(weir.Apply(found, "Longest", longest(window.NewFixedWindows(time.Minute))), "Show", showLongest)
	}))
	d.put("rows", 1, "a", "1")
	d.put("in", 10, "a", "x")
	d.put("in", 70, "a", "xyz")
	d.want("2@59", "4@119")
}

var (
	longest     = weir.AggregateFn(func(text string) (bool, int, error) { return true, len(text), nil }, func(a, b int) int { return max(a, b) })
	showLongest = weir.MapFn(func(w weir.Windowed[bool, int]) (string, error) { return fmt.Sprint(w.Value), nil })
)

func TestALookupAsOfEventTimeFindsTheRowOfItsTime(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		return weir.Apply(f.read("in"), "Lookup", maybeRow(f.table().AsOfEventTime(10*time.Second)))
	}))
	d.put("rows", 200, "a", "2")
	d.put("rows", 100, "a", "1")
	d.remove(300, "a")
	for _, second := range []int64{99, 100, 199, 200, 300} {
		d.put("in", second, "a", "x")
	}
	d.want("x0 false@99", "x1 true@100", "x1 true@199", "x2 true@200", "x0 false@300")
	d.reach(209)
	d.Restart()
	d.put("in", 199, "a", "y")
	d.put("in", 198, "a", "late")
	d.want("y1 true@199", "Lookup weir.lateError late")
	d.reach(290)
	d.put("in", 280, "a", "z")
	d.want("z2 true@280")
}

func TestAnElementFromNoTopicWaitsForTheTableToo(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		rows := kafkaio.Table(f.Scope, f.cluster, "rows", rowLengths)
		return weir.Apply(weir.Of[note](f.Scope, beam.Create(f.Scope, note{"a", "x"}, note{"b", "y"})), "Lookup", maybeRow(rows))
	}))
	d.put("rows", 1, "a", "123")
	d.put("rows", 1, "b", "123")
	d.put("rows", 1, "b", "0")
	var got []string
	for _, r := range d.Read("out") {
		text, _, _ := strings.Cut(string(r.Value), "@")
		got = append(got, text)
	}
	if slices.Sort(got); !slices.Equal(got, []string{"x3 true", "y0 false"}) {
		t.Errorf("got %q", got)
	}
}

func TestATablesStepTakesOptions(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		return weir.Apply(f.read("in"), "Lookup", withNumber(f.table().With(maskRecord, weir.MaxConsecutiveFailures(1))))
	}))
	d.put("rows", 1, "a", "one")
	if failures := d.DeadLetters("dlq"); len(failures) != 1 || failures[0].InputElement != "a row" {
		t.Errorf("got %+v", failures)
	}
	d.put("rows", 1, "a", "two")
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "MaxConsecutiveFailures") {
		t.Errorf("got %v", err)
	}
}

func TestUnmatchedElementsCountAgainstAStepsLimits(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		return weir.Apply(f.read("in"), "Lookup", withNumber(f.table()), weir.FailUnmatched(), weir.MaxConsecutiveFailures(2))
	}))
	d.put("in", 1, "a", "x")
	d.put("in", 1, "a", "y")
	d.want("Lookup weir.unmatchedError x", "Lookup weir.unmatchedError y")
	d.put("in", 1, "a", "z")
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "has no row") {
		t.Errorf("got %v", err)
	}
}

func TestANewLookupOfATableThatIsAlreadyReadIsRefused(t *testing.T) {
	lookups := func(second func(f flow, first weir.Table[int]) weir.Table[int]) weirtest.Pipeline {
		return writing(stampText, func(f flow) weir.Composer[string] {
			rows, in := f.table(), f.read("in")
			found := weir.Apply(in, "First", withNumber(rows))
			if second == nil {
				return found
			}
			return found.Merge("Both", weir.Apply(in, "Second", maybeRow(second(f, rows))))
		})
	}
	d := drive(t, lookups(nil))
	d.put("rows", 1, "a", "7")
	d.RestartWith(lookups(func(_ flow, first weir.Table[int]) weir.Table[int] { return first }))
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), `the lookup "Second" has none of the rows that "kafkaio.Table(rows)" has read`) {
		t.Errorf("got %v", err)
	}
	d.RestartWith(lookups(func(f flow, _ weir.Table[int]) weir.Table[int] {
		return flow{f.Scope.Scope("Again"), f.cluster}.table()
	}))
	d.put("in", 1, "a", "x")
	d.want("x7@1", "x7 true@1")
}

func TestATombstoneHasItsTimestampIfTheRowsHaveTimesOfTheirOwn(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		table := kafkaio.Table(f.Scope, f.cluster, "rows", noteNumber, millisInValue)
		return weir.Apply(f.read("in"), "Lookup", maybeRow(table.AsOfEventTime(time.Hour)))
	}))
	d.put("rows", 1, "a", "100000")
	d.remove(200, "a")
	d.put("in", 150, "a", "x")
	d.put("in", 250, "a", "y")
	d.want("x100000 true@150", "y0 false@250")
}

var (
	stopAtNote = weir.MapFn(func(n note) (note, error) { return n, weir.Fatal(errBad) })
	sameNote   = weir.MapFn(func(n note) (note, error) { return n, nil })
)

func TestElementsOnTheirWayWaitForTheTableOfANewLookup(t *testing.T) {
	eachPlacement(t, func(t *testing.T, table func(flow) weir.Table[int]) {
		checked := func(f flow, check weir.Step[note, note]) weir.Composer[note] {
			return weir.Apply(weir.Apply(f.read("in"), "Many", countOut).Reshuffle("Spread"), "Check", check)
		}
		d := drive(t, writing(stampText, func(f flow) weir.Composer[string] { return weir.Apply(checked(f, stopAtNote), "Text", noteText) }))
		d.put("in", 5, "a", "2500")
		if d.Err() == nil {
			t.Fatal("the elements have not stayed in the inboxes")
		}
		lookingUp := func(options ...weir.Option) weirtest.Pipeline {
			return writing(stampText, func(f flow) weir.Composer[string] {
				return weir.Apply(checked(f, sameNote), "Lookup", maybeRow(table(f).With(options...)))
			})
		}
		d.RestartWith(lookingUp(weir.MaxConsecutiveFailures(1)))
		d.put("rows", 1, "a", "no number")
		d.put("rows", 1, "a", "nor this")
		d.put("rows", 1, "a", "7")
		if d.Err() == nil {
			t.Fatal("the table's first load has not been cut short")
		}
		d.RestartWith(lookingUp())
		d.DeadLetters("dlq")
		var want []string
		for i := range 2500 {
			want = append(want, fmt.Sprint(i, "7 true@5"))
		}
		d.want(want...)
	})
}

func TestOneTopicCanBeAStreamAndATableAndThePipelineCanWriteATable(t *testing.T) {
	d := drive(t, writing(stampNote, func(f flow) weir.Composer[note] {
		own := kafkaio.Table(f.Scope, f.cluster, "own", noteNumber).Broadcast()
		c := weir.Apply(weir.Apply(f.read("rows"), "First", appendRow(f.table())), "Second", appendRow(own))
		dlq.EndInTopic(f.Scope, f.cluster, "own", weir.Apply(c, "Length", lengthAsRow))
		return c
	}), weirtest.Slots(3))
	d.put("rows", 1, "a", "7")
	d.want("{a 7+7+0}@1")
	d.Restart()
	d.put("rows", 2, "a", "8")
	d.want("{a 8+8+5}@2")
}

var (
	appendRow   = weir.LeftLookupFn(noteKey, func(n note, row int, _ bool) (note, error) { return note{n.Key, fmt.Sprint(n.Text, "+", row)}, nil })
	lengthAsRow = weir.MapFn(func(n note) (kafkaio.Record, error) {
		return kafkaio.Record{Key: []byte(n.Key), Value: fmt.Append(nil, len(n.Text))}, nil
	})
)

func TestATablesFailuresCanHideItsRecords(t *testing.T) {
	d := drive(t, writing(stampText, func(f flow) weir.Composer[string] {
		return weir.Apply(f.read("in"), "Lookup", withNumber(f.table().With(maskRecord).WithoutOrigin()))
	}))
	d.put("rows", 1, "a", "secret")
	if letters := d.DeadLetters("dlq"); len(letters) != 1 || letters[0].InputElement != "a row" || letters[0].HasOrigin {
		t.Errorf("got %+v", letters)
	}
}

func TestTheFailuresOfChainsThatShareATableAreGatheredOnlyOnce(t *testing.T) {
	defer func() {
		if said := fmt.Sprint(recover()); !strings.Contains(said, "call it once, after the last step") {
			t.Errorf("got %s", said)
		}
	}()
	f := flow{beam.NewPipeline().Root(), kafkaio.Cluster{BootstrapServers: []string{"localhost:1"}}}
	table := f.table()
	for _, topic := range []string{"a", "b"} {
		weir.Failures(weir.Apply(f.read(topic), "Lookup "+topic, withNumber(table)))
	}
}

package weirtest_test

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
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

// A basket as three builds have it. Each tells what its fields hold after a record.
type (
	basket1 struct {
		Items weir.ListState[string]
		Count weir.ValueState[int32]
	}
	// basket2 has another name for one field, and a wider type for the other.
	basket2 struct {
		Goods weir.ListState[string]
		Count weir.ValueState[int64]
	}
	// basket3 has lost one, and the other is of another kind.
	basket3 struct{ Count weir.ListState[int64] }
)

// bulk makes a few items fill several pages.
var bulk = strings.Repeat(" ", 5<<10)

func addItem(items *weir.ListState[string], r kafkaio.Record) string {
	items.Add(string(r.Value) + bulk)
	return strings.ReplaceAll(strings.Join(slices.Collect(items.All()), ""), bulk, "")
}

func (b *basket1) Process(_ context.Context, key string, r kafkaio.Record, emit func(kafkaio.Record)) error {
	count, _ := b.Count.Get()
	b.Count.Set(count + 1)
	emit(record(key, fmt.Sprint(addItem(&b.Items, r), count+1), morning))
	return nil
}

func (b *basket2) Process(_ context.Context, key string, r kafkaio.Record, emit func(kafkaio.Record)) error {
	count, _ := b.Count.Get()
	b.Count.Set(count + 1)
	emit(record(key, fmt.Sprint(addItem(&b.Goods, r), count+1), morning))
	return nil
}

func (b *basket3) Process(_ context.Context, key string, _ kafkaio.Record, emit func(kafkaio.Record)) error {
	b.Count.Add(1)
	emit(record(key, fmt.Sprint(slices.Collect(b.Count.All())), morning))
	return nil
}

type shelf struct{ Aisle string }

type widerShelf struct{ Aisle, Row string }

func keyText(r kafkaio.Record) string { return string(r.Key) }

var (
	keepBasket1 = weir.KeyedFn[*basket1](keyText)
	keepBasket2 = weir.KeyedFn[*basket2](keyText)
	keepBasket3 = weir.KeyedFn[*basket3](keyText)

	onceByText       = weir.DedupeFn(keyText)
	onceByLength     = weir.DedupeFn(func(r kafkaio.Record) int { return len(r.Key) })
	onceByShelf      = weir.DedupeFn(func(r kafkaio.Record) shelf { return shelf{string(r.Key)} })
	onceByWiderShelf = weir.DedupeFn(func(r kafkaio.Record) widerShelf { return widerShelf{Aisle: string(r.Key)} })

	valueText = weir.MapFn(func(r kafkaio.Record) (string, error) { return string(r.Value), nil })
	addRow    = weir.LookupFn(keyText, func(r kafkaio.Record, row string) (kafkaio.Record, error) {
		return record(string(r.Key), string(r.Value)+row, morning), nil
	})
)

type recordStep = weir.Step[kafkaio.Record, kafkaio.Record]

func through(name string, step recordStep) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "out", weir.Apply(chain(s, cluster), name, step).Result().Output)
	}
}

func requireRefusal(t *testing.T, d *weirtest.Driver, parts ...string) {
	t.Helper()
	err := d.Err()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want a refusal with %q", err, part)
		}
	}
}

func TestAStepKeepsItsStateUnderANewNameAndTheOrdersCanStay(t *testing.T) {
	d := weirtest.NewDriver(t, through("Once", onceByText(time.Hour)))
	d.PutRecords("in", record("a", "1", morning))
	renamed := through("Unique", onceByText(time.Hour))
	d.RestartWith(renamed)
	requireRefusal(t, d, "--weir_drop_state Once,", "--weir_rename_state Once=Unique")
	for range 2 {
		d.RestartWith(renamed, weirtest.RenameState("Once", "Unique"), weirtest.DropState("Unique"))
		d.PutRecords("in", record("a", "2", morning), record("b", "3", morning))
	}
	expect(t, d.Read("out"), "a=1", "b=3")
}

func TestAKeyedStepsFieldsAreRenamedWidenedAndDropped(t *testing.T) {
	ttl := weir.ListState[string]{TTL: time.Hour}
	d := weirtest.NewDriver(t, through("Basket", keepBasket1(&basket1{Items: ttl})))
	d.PutRecords("in", record("a", "w", morning), record("a", "x", morning), record("a", "y", morning.Add(time.Minute)))
	d.Read("out")

	second := through("Basket", keepBasket2(&basket2{Goods: ttl}))
	d.RestartWith(second)
	requireRefusal(t, d, `the state "Items" was removed, in "Basket"`, "--weir_drop_state Basket:Items", "--weir_rename_state Basket:Items=NEW")
	d.RestartWith(second, weirtest.RenameState("Basket:Items", "Goods"))
	d.PutRecords("in", record("a", "z", morning.Add(time.Minute)))
	d.AdvanceWatermark(morning.Add(time.Hour + time.Second))
	d.PutRecords("in", record("a", "!", morning.Add(time.Minute))) // By its own time, only a timer can have removed the first two.
	expect(t, d.Read("out"), "a=wxyz4", "a=yz!5")

	third := through("Basket", keepBasket3(&basket3{}))
	d.RestartWith(third, weirtest.DropState("Basket:Goods"))
	requireRefusal(t, d, `the state "Count" was value varint and is now list varint`, "--weir_drop_state Basket:Count")
	for range 2 {
		d.RestartWith(third, weirtest.DropState("Basket:Goods"), weirtest.DropState("Basket:Count"))
		d.PutRecords("in", record("a", "", morning))
	}
	expect(t, d.Read("out"), "a=[1]", "a=[1 1]")
}

func TestAChangedKeyIsRefusedUnlessItsStepIsDropped(t *testing.T) {
	for want, steps := range map[string][2]recordStep{
		`the key of "Once" was string_utf8 and is now varintz<int>`:       {onceByText(time.Hour), onceByLength(time.Hour)},
		`the fields of weirtest_test.widerShelf, the key of "Once", have`: {onceByShelf(time.Hour), onceByWiderShelf(time.Hour)},
		`"Once" was a dedupe and is now a keyed step`:                     {onceByText(time.Hour), keepBasket3(&basket3{})},
	} {
		d := weirtest.NewDriver(t, through("Once", steps[0]))
		d.PutRecords("in", record("a", "1", morning))
		d.RestartWith(through("Once", steps[1]))
		requireRefusal(t, d, want, "--weir_drop_state Once")
		d.RestartWith(through("Once", steps[1]), weirtest.DropState("Once"))
		d.PutRecords("in", record("a", "2", morning))
		if got := d.Read("out"); len(got) != 2 {
			t.Errorf("%s: the output is %q", want, texts(got))
		}
	}
}

func TestChangedWindowsAreRefusedUnlessTheirStepIsDropped(t *testing.T) {
	d := weirtest.NewDriver(t, byMinute())
	d.PutRecords("in", record("a", "1", morning))
	hourly := summing("in", "out", window.NewFixedWindows(time.Hour))
	d.RestartWith(hourly)
	requireRefusal(t, d, "was fixed(60000ms) and is now fixed(3600000ms)")
	_, name, _ := strings.Cut(d.Err().Error(), "--weir_drop_state ")
	d.RestartWith(hourly, weirtest.DropState(name))
	d.PutRecords("in", record("a", "2", morning))
	d.EndInput()
	expect(t, d.Read("out"), "a=2")
}

func lookingUp(names ...string) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		c, rows := chain(s, cluster), kafkaio.Table(s, cluster, "rows", valueText)
		for _, name := range names {
			c = weir.Apply(c, name, addRow(rows))
		}
		kafkaio.Write(s, cluster, "out", c.Result().Output)
	}
}

func TestATableIsReadAgainForAFurtherLookup(t *testing.T) {
	d := weirtest.NewDriver(t, lookingUp("First"))
	d.Put("rows", "a", "+")
	d.PutRecords("in", record("a", "1", morning))

	d.RestartWith(lookingUp("First", "Second"))
	requireRefusal(t, d, `the lookup "Second" has none of the rows`, "--weir_drop_state 'kafkaio.Table(rows)'")
	d.RestartWith(lookingUp("First", "Second"), weirtest.DropState("kafkaio.Table(rows)"))
	d.PutRecords("in", record("a", "2", morning))

	d.RestartWith(lookingUp("Last"), weirtest.DropState("First"), weirtest.RenameState("Second", "Last"))
	d.PutRecords("in", record("a", "3", morning))
	expect(t, d.Read("out"), "a=1+", "a=2++", "a=3+")
}

func TestTheRowsOfADroppedTableAreGone(t *testing.T) {
	pricing := func(topic string) weirtest.Pipeline {
		return func(s beam.Scope, cluster kafkaio.Cluster) {
			through("Price", addRow(kafkaio.Table(s, cluster, topic, valueText)))(s, cluster)
		}
	}
	d := weirtest.NewDriver(t, pricing("old"))
	d.Put("old", "a", "+old")
	d.Put("old", "b", "+old")
	d.PutRecords("in", record("a", "1", morning))
	d.RestartWith(pricing("new"), weirtest.DropState("kafkaio.Table(old)"))
	d.Put("new", "a", "+new")
	d.PutRecords("in", record("a", "2", morning), record("b", "3", morning))
	expect(t, d.Read("out"), "a=1+old", "a=2+new")
}

func TestTwoStepsCannotGetOneName(t *testing.T) {
	once := onceByText(time.Hour)
	d := weirtest.NewDriver(t, both(through("A", once), func(s beam.Scope, cluster kafkaio.Cluster) { through("B", once)(s.Scope("Other"), cluster) }))
	d.PutRecords("in", record("a", "1", morning))
	d.RestartWith(through("C", once), weirtest.RenameState("A", "C"), weirtest.RenameState("Other/B", "C"), weirtest.DropState("Other/kafkaio.Read(in)"))
	requireRefusal(t, d, "--weir_drop_state Other/B")
}

package sim_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
)

// The shop is a pipeline with each of the composer's steps that have state. A fixture has stopped it in mid-run, so it must not change.

// item is a record of the topics "left" and "right". Its value is its id, which no other has.
type item struct {
	Key string
	ID  int
}

// The shop's spans of time, in milliseconds.
const (
	shopDisorder                 = 300
	shopSpan                     = 250
	shopEarliest, shopLatest     = -200, 500
	shopWindow, shopTTL, shopEnd = 1000, 400, 6000
)

func itemKey(i item) string { return i.Key }

func refuseEvery(n, id int) error {
	if id%n == 0 {
		return errors.New("refused")
	}
	return nil
}

func withRow(i item, row int, found bool) (string, error) {
	return fmt.Sprint(i.ID, row, found), refuseEvery(17, i.ID)
}

// visits tells each item the one before it, and counts them by window.
type visits struct {
	Last   weir.ValueState[int]
	Seen   weir.ListState[int]
	Counts weir.MapState[int64, int]
	Timers weir.EventTimers
}

func (v *visits) Process(ctx context.Context, _ string, i item, emit func(string)) error {
	last, _ := v.Last.Get()
	recent := 0
	for range v.Seen.All() {
		recent++
	}
	emit(fmt.Sprint(i.ID, " after ", last, " of ", recent))
	end := (weir.EventTime(ctx).Milliseconds()/shopWindow + 1) * shopWindow
	count, _ := v.Counts.Get(end)
	v.Last.Set(i.ID)
	v.Seen.Add(i.ID)
	v.Counts.Set(end, count+1)
	v.Timers.Set(fmt.Sprint(end), time.UnixMilli(end))
	return refuseEvery(7, i.ID)
}

func (v *visits) OnTimer(_ context.Context, key, name string, emit func(string)) error {
	end, err := strconv.ParseInt(name, 10, 64)
	count, _ := v.Counts.Get(end)
	v.Counts.Delete(end)
	emit(fmt.Sprint(key, " had ", count, " until ", end))
	return err
}

var (
	byValue   = weir.OriginFn(func(r kafkaio.Record) string { return string(r.Value) })
	parseItem = weir.MapFn(func(r kafkaio.Record) (item, error) {
		id, err := strconv.Atoi(string(r.Value))
		return item{string(r.Key), id}, err
	})
	parseRow    = weir.MapFn(func(r kafkaio.Record) (int, error) { return strconv.Atoi(string(r.Value)) })
	dedupeItems = weir.DedupeFn(itemKey)
	innerLookup = weir.LookupFn(itemKey, func(i item, row int) (string, error) { return withRow(i, row, true) })
	leftLookup  = weir.LeftLookupFn(itemKey, withRow)
	pairItems   = weir.JoinFn(itemKey, itemKey, func(l, r item) (string, error) { return fmt.Sprint(l.ID, r.ID), refuseEvery(11, l.ID+r.ID) })
	sumItems    = weir.AggregateFn(func(i item) (string, int, error) { return i.Key, i.ID, refuseEvery(13, i.ID) }, func(a, b int) int { return a + b })
	countVisits = weir.KeyedFn[*visits](itemKey)
	showItem    = weir.MapFn(func(i item) (string, error) { return fmt.Sprint(i.ID), nil })
	showSum     = weir.MapFn(func(w weir.Windowed[string, int]) (string, error) {
		return fmt.Sprint(w.Key, " ", w.End.UnixMilli(), w.Value), nil
	})
	showFailure = weir.MapFn(func(f weir.Failure) (string, error) { return f.PipelineStep + " " + f.OriginElement, nil })
)

func shop(options ...kafkaio.ReadOption) func(beam.Scope) {
	options = append(options, kafkaio.OutOfOrder(shopDisorder*time.Millisecond), kafkaio.IdleTimeout(2*time.Second), kafkaio.MaxAhead(time.Hour))
	const ms = time.Millisecond
	return func(s beam.Scope) {
		read := func(topic string) weir.Composer[item] {
			return weir.Apply(weir.Of[kafkaio.Record](s, kafkaio.Read(s, nowhere, topic, options...)).WithOrigin(byValue), "Parse "+topic, parseItem)
		}
		show := func(name string, c weir.Composer[string]) { see(s, name, c.Result().Output) }
		left, right, rows := read("left"), read("right"), kafkaio.Table(s, nowhere, "rows", parseRow)

		unique := weir.Apply(left, "Dedupe", dedupeItems(shopSpan*ms))
		show("sharded", weir.Apply(unique, "Sharded", innerLookup(rows), weir.FailUnmatched()))
		show("broadcast", weir.Apply(right, "Broadcast", leftLookup(rows.Broadcast())))
		show("as of", weir.Apply(right, "AsOf", leftLookup(rows.AsOfEventTime(0))))

		pairs, onlyLeft, onlyRight := weir.OuterJoin(left, right, "Join", pairItems.Between(shopEarliest*ms, shopLatest*ms))
		show("pairs", pairs)
		show("unmatched", weir.Apply(onlyLeft.Merge("Unmatched", onlyRight), "ShowUnmatched", showItem))

		show("sums", weir.Apply(weir.Apply(unique, "Sum", sumItems(beamwindow.NewFixedWindows(shopWindow*ms))), "ShowSum", showSum))
		show("visits", weir.Apply(left, "Visits", countVisits(&visits{Last: weir.ValueState[int]{TTL: shopTTL * ms}, Seen: weir.ListState[int]{TTL: shopTTL * ms}})))
		show("failures", weir.Apply(weir.Of[weir.Failure](s, weir.Failures(left)), "ShowFailure", showFailure))
	}
}

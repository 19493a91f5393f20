package sim_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
)

// An order as three builds of one program have it. All give the same text.
type (
	order1 struct {
		Key   string
		ID    int32
		Lines []line1
		Paid  *line1
		Pad   string
	}
	line1 struct {
		Count uint16
		Price float32
	}

	// order2 has new fields, and its fields in another order.
	order2 struct {
		Note  string
		Paid  *line2
		Lines []line2
		Pad   string
		At    time.Time
		ID    int32
		Key   string
	}
	line2 struct {
		Price float32
		Tags  map[string]int64
		Count uint16
	}

	// order3 has wider numbers, and a field with a new name.
	order3 struct {
		Key    string
		Number int64
		Lines  []line3
		Paid   *line3
		Pad    string
	}
	line3 struct {
		Count int32
		Price float64
	}
)

type order[T any] interface {
	made(key string, id, pad int) T
	key() string
	id() int
	String() string
}

func padding(id, size int) string { return strings.Repeat(string(rune('a'+id%26)), size) }

func (order1) made(key string, id, pad int) order1 {
	o := order1{Key: key, ID: int32(id), Lines: []line1{{uint16(65000 + id), float32(id) / 4}, {}}, Pad: padding(id, pad)}
	if id%2 == 0 {
		o.Paid = &o.Lines[0]
	}
	return o
}

func (order2) made(key string, id, pad int) order2 {
	o := order2{Key: key, ID: int32(id), Note: "new", At: time.Unix(5, 0), Pad: padding(id, pad)}
	if o.Lines = []line2{{float32(id) / 4, map[string]int64{"a": 1}, uint16(65000 + id)}, {}}; id%2 == 0 {
		o.Paid = &o.Lines[0]
	}
	return o
}

func (order3) made(key string, id, pad int) order3 {
	o := order3{Key: key, Number: int64(id), Lines: []line3{{int32(65000 + id), float64(id) / 4}, {}}, Pad: padding(id, pad)}
	if id%2 == 0 {
		o.Paid = &o.Lines[0]
	}
	return o
}

func (o order1) key() string { return o.Key }
func (o order2) key() string { return o.Key }
func (o order3) key() string { return o.Key }
func (o order1) id() int     { return int(o.ID) }
func (o order2) id() int     { return int(o.ID) }
func (o order3) id() int     { return int(o.Number) }

func (l line1) String() string { return fmt.Sprint(l.Count, "×", l.Price) }
func (l line2) String() string { return fmt.Sprint(l.Count, "×", l.Price) }
func (l line3) String() string { return fmt.Sprint(l.Count, "×", l.Price) }

func orderText(key string, id int, lines, paid any, pad string) string {
	return fmt.Sprint(key, id, lines, paid, strings.Count(pad, padding(id, 1)))
}

func (o order1) String() string { return orderText(o.Key, o.id(), o.Lines, o.Paid, o.Pad) }
func (o order3) String() string { return orderText(o.Key, o.id(), o.Lines, o.Paid, o.Pad) }

func (o order2) String() string {
	if made, migrated := o.Note == "new" && o.At.Unix() == 5, o.Note == "" && o.At.IsZero() && o.Lines[0].Tags == nil; !made && !migrated {
		return "the new fields are neither set nor zero"
	}
	return orderText(o.Key, o.id(), o.Lines, o.Paid, o.Pad)
}

// orderOf makes every fifth order large, so that groups and lists have chunks, and a key's map has pages.
func orderOf[T order[T]](r kafkaio.Record) (T, error) {
	var zero T
	id, err := strconv.Atoi(string(r.Value))
	return zero.made(string(r.Key), id, map[bool]int{true: 40 << 10}[id%5 == 0]), err
}

func texts[T order[T]](orders ...T) string {
	var all []string
	for _, o := range orders {
		all = append(all, o.String())
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func collect[T any](next func(*T) bool) (all []T) {
	for v := new(T); next(v); v = new(T) {
		all = append(all, *v)
	}
	return all
}

type (
	keyOrderFn[T order[T]]   struct{}
	showGroupFn[T order[T]]  struct{}
	showBothFn[T order[T]]   struct{}
	showPairFn[T order[T]]   struct{}
	latestFn[T order[T]]     struct{}
	keepOrdersFn[T order[T]] struct {
		Highest state.Value[T]
		All     state.Bag[T]
		ByID    state.Map[int64, T]
		End     timers.EventTime
	}
)

func (*keyOrderFn[T]) ProcessElement(o T) (string, T) { return o.key(), o }

func (*showGroupFn[T]) ProcessElement(key string, group, all func(*T) bool, byKey func(string) func(*T) bool) string {
	return fmt.Sprint(texts(collect(group)...), " of ", texts(collect(all)...), " as ", texts(collect(byKey(key))...))
}

func (*showBothFn[T]) ProcessElement(_ string, left, right func(*T) bool) string {
	return texts(collect(left)...) + " and " + texts(collect(right)...)
}

func (*showPairFn[T]) ProcessElement(_ string, o T) string { return o.String() }

func later[T order[T]](a, b T) T {
	if a.id() > b.id() {
		return a
	}
	return b
}

func (*latestFn[T]) MergeAccumulators(a, b T) T { return later(a, b) }

func (fn *keepOrdersFn[T]) ProcessElement(w beam.Window, sp state.Provider, tp timers.Provider, _ string, o T, _ func(string)) error {
	highest, _, err := fn.Highest.Read(sp)
	fn.End.Set(tp, w.MaxTimestamp().ToTime())
	return firstError(err, fn.Highest.Write(sp, later(highest, o)), fn.All.Add(sp, o), fn.ByID.Put(sp, int64(o.id()), o))
}

func (fn *keepOrdersFn[T]) OnTimer(sp state.Provider, _ timers.Provider, _ string, _ timers.Context, emit func(string)) error {
	highest, _, valueErr := fn.Highest.Read(sp)
	all, _, bagErr := fn.All.Read(sp)
	same, _, mapErr := fn.ByID.Get(sp, int64(highest.id()))
	emit(texts(all...) + " up to " + texts(highest, same))
	return firstError(valueErr, bagErr, mapErr)
}

func firstError(errs ...error) error {
	return append(slices.DeleteFunc(errs, func(err error) bool { return err == nil }), nil)[0]
}

// history keeps all of a key's orders, and tells them at the end.
type history[T order[T]] struct {
	Orders weir.ListState[T]
	Last   weir.ValueState[T]
	Timers weir.EventTimers
}

func (h *history[T]) Process(_ context.Context, _ string, o T, _ func(string)) error {
	last, _ := h.Last.Get()
	h.Last.Set(later(last, o))
	h.Orders.Add(o)
	h.Timers.Set("end", time.UnixMilli(shopEnd+shopWindow))
	return nil
}

func (h *history[T]) OnTimer(_ context.Context, _, _ string, emit func(string)) error {
	last, _ := h.Last.Get()
	emit(texts(slices.Collect(h.Orders.All())...) + " up to " + last.String())
	return nil
}

// build is the pipeline with one type of order. It has each place in which one can be stored.
type build struct {
	pipeline func(beam.Scope)
	// steps has the names of those that Beam calls after their type, of which it keeps what follows the last slash.
	steps []string
}

func buildWith[T order[T]]() build {
	for _, fn := range []any{&keyOrderFn[T]{}, &showGroupFn[T]{}, &showBothFn[T]{}, &showPairFn[T]{}, &latestFn[T]{}, &keepOrdersFn[T]{}} {
		beam.RegisterDoFn(fn)
	}
	keyOf := func(o T) string { return o.key() }
	var (
		parse, origin = weir.MapFn(orderOf[T]), weir.OriginFn(func(o T) string { return o.String() })
		dedupe        = weir.DedupeFn(func(o T) int { return o.id() })
		lookUp        = weir.LeftLookupFn(keyOf, func(o, row T, found bool) (string, error) {
			if !found {
				return o.String(), nil
			}
			return texts(o, row), refuseEvery(7, o.id())
		})
		pair   = weir.JoinFn(keyOf, keyOf, func(l, r T) (string, error) { return texts(l, r), refuseEvery(11, l.id()+r.id()) })
		latest = weir.AggregateFn(func(o T) (string, T, error) { return o.key(), o, nil }, later[T])
		show   = weir.MapFn(func(w weir.Windowed[string, T]) (string, error) { return w.Value.String(), nil })
		asKV   = weir.MapFn(func(o T) (weir.KV[string, T], error) { return weir.KV[string, T]{Key: o.key(), Value: o}, nil })
		showKV = weir.MapFn(func(kv weir.KV[string, T]) (string, error) { return kv.Value.String(), nil })
		keep   = weir.KeyedFn[*history[T]](keyOf)
	)
	second := beamwindow.NewFixedWindows(shopWindow * time.Millisecond)
	return build{
		steps: []string{"groups/" + reflect.TypeFor[T]().String() + "]", "state/" + reflect.TypeFor[T]().String() + "]"},
		pipeline: func(s beam.Scope) {
			read := func(topic string) beam.PCollection {
				records := kafkaio.Read(s, nowhere, topic, kafkaio.OutOfOrder(shopDisorder*time.Millisecond), kafkaio.IdleTimeout(2*time.Second), kafkaio.MaxAhead(time.Hour))
				return weir.Apply(weir.Of[kafkaio.Record](s, records), "Parse "+topic, parse).Result().Output
			}
			lefts, rights := read("left"), read("right")
			left, right := weir.Of[T](s, lefts).WithOrigin(origin), weir.Of[T](s, rights).WithOrigin(origin)
			rows := kafkaio.Table(s, nowhere, "rows", parse)
			out := func(name string, c weir.Composer[string]) { see(s, name, c.Result().Output) }
			out("sharded", weir.Apply(weir.Apply(left, "Dedupe", dedupe(time.Second)), "Sharded", lookUp(rows)))
			out("broadcast", weir.Apply(right, "Broadcast", lookUp(rows.Broadcast())))
			out("pairs", weir.Join(left, right, "Join", pair.Within(200*time.Millisecond)))
			out("latest", weir.Apply(weir.Apply(left, "Latest", latest(second)), "ShowLatest", show))
			out("history", weir.Apply(right, "History", keep(&history[T]{})))
			spread := beam.Reshuffle(s.Scope("spread"), weir.Apply(left, "AsKV", asKV).Result().Output)
			out("spread", weir.Apply(weir.Of[weir.KV[string, T]](s, spread), "ShowKV", showKV))
			out("failures", weir.Apply(weir.Of[weir.Failure](s, weir.Failures(left)), "ShowFailure", showFailure))

			windowed := beam.WindowInto(s, second, lefts)
			keyed, others := beam.ParDo(s, &keyOrderFn[T]{}, windowed), beam.ParDo(s, &keyOrderFn[T]{}, beam.WindowInto(s, second, rights))
			g := s.Scope("groups")
			see(s, "groups", beam.ParDo(g, &showGroupFn[T]{}, beam.GroupByKey(g, keyed), beam.SideInput{Input: windowed}, beam.SideInput{Input: others}))
			see(s, "both", beam.ParDo(s, &showBothFn[T]{}, beam.CoGroupByKey(s.Scope("both"), keyed, others)))
			see(s, "combined", beam.ParDo(s, &showPairFn[T]{}, beam.CombinePerKey(s.Scope("combined"), &latestFn[T]{}, keyed)))
			see(s, "state", beam.ParDo(s.Scope("state"), &keepOrdersFn[T]{
				Highest: state.MakeValueState[T]("highest"), All: state.MakeBagState[T]("all"), ByID: state.MakeMapState[int64, T]("by id"), End: timers.InEventTime("end"),
			}, keyed))
		},
	}
}

var builds = []build{buildWith[order1](), buildWith[order2](), buildWith[order3]()}

package test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
)

func init() { declare(depot{}, everyState{}, runningTotal{}, totalOfGroups{}) }

// everyState adds each value to state of every kind, and reports it all at the
// window's end. A negative value is taken out where the kind allows; 1000 clears everything.
type everyState struct {
	Count  state.Value[int]
	Bag    state.Bag[int]
	Sum    state.Combining[int, int, int]
	Square state.Map[int, int]
	Set    state.Set[int]
	List   state.OrderedList[int]
	End    timers.EventTime
}

func reportState(s beam.Scope, pairs beam.PCollection) beam.PCollection {
	return beam.ParDo(s, &everyState{
		state.MakeValueState[int]("count"), state.MakeBagState[int]("bag"), state.MakeCombiningState[int, int, int]("sum", add),
		state.MakeMapState[int, int]("square"), state.MakeSetState[int]("set"), state.MakeOrderedListState[int]("list"), timers.InEventTime("end"),
	}, pairs)
}

func (f *everyState) ProcessElement(w beam.Window, sp state.Provider, tp timers.Provider, _ string, v int, _ func(string)) error {
	f.End.Set(tp, w.MaxTimestamp().ToTime())
	switch {
	case v == 1000:
		return errors.Join(f.Count.Clear(sp), f.Bag.Clear(sp), f.Sum.Clear(sp), f.Square.Clear(sp), f.Set.Clear(sp), f.List.Clear(sp))
	case v < 0:
		return errors.Join(f.Square.Remove(sp, -v), f.Set.Remove(sp, -v), f.List.ClearRange(sp, int64(v), int64(v)+1))
	}
	count, _, err := f.Count.Read(sp)
	return errors.Join(err, f.Count.Write(sp, count+1), f.Bag.Add(sp, v), f.Sum.Add(sp, v),
		f.Square.Put(sp, v, v*v), f.Set.Add(sp, v), f.List.Add(sp, int64(-v), v))
}

func (f *everyState) OnTimer(w beam.Window, sp state.Provider, _ timers.Provider, key string, _ timers.Context, emit func(string)) error {
	count, _, errCount := f.Count.Read(sp)
	bag, _, errBag := f.Bag.Read(sp)
	sum, _, errSum := f.Sum.Read(sp)
	roots, _, errMap := f.Square.Keys(sp)
	set, _, errSet := f.Set.Keys(sp)
	entries, _, errList := f.List.Read(sp)
	var squares, list []int
	for _, root := range roots {
		square, _, err := f.Square.Get(sp, root)
		squares, errMap = append(squares, square), errors.Join(errMap, err)
	}
	for _, e := range entries {
		list = append(list, e.Value)
	}
	for _, unordered := range [][]int{bag, squares, set} {
		slices.Sort(unordered)
	}
	emit(fmt.Sprintf(stateReport, key+windowText(w), count, bag, sum, squares, set, list))
	return errors.Join(errCount, errBag, errSum, errMap, errSet, errList)
}

const stateReport = "%s count=%d bag=%v sum=%d squares=%v set=%v list=%v"

// stateAfter is what everyState reports of distinct, ascending values.
func stateAfter(keyAndWindow string, values ...int) string {
	sum, squares, descending := 0, []int{}, slices.Clone(values)
	for _, v := range values {
		sum, squares = sum+v, append(squares, v*v)
	}
	slices.Reverse(descending)
	return fmt.Sprintf(stateReport, keyAndWindow, len(values), values, sum, squares, values, descending)
}

func TestStateOfEveryKindBelongsToItsKeyAndWindow(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(arrive(1, "a", 2), arrive(2, "ab", 5), arrive(7, "a", 3, 1), arrive(12, "a", 4), watermarkTo(10), arrive(8, "a", 6))
		j.expect(reportState(j.s, sliding(j.s, 5*time.Second, 10*time.Second, in)),
			stateAfter("a [-5,5)", 2), stateAfter("a [0,10)", 1, 2, 3), stateAfter("a [5,15)", 1, 3, 4, 6), stateAfter("a [10,20)", 4),
			stateAfter("ab [-5,5)", 5), stateAfter("ab [0,10)", 5))
		j.requireDrops(j.run(), 1, 0)
	})
}

func TestStateOfEveryKindCanBeClearedAndItsEntriesRemoved(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "cleared", 1, 2), arrive(1, "cleared", 1000),
			arrive(1, "refilled", 1, 2), arrive(1, "refilled", 1000), arrive(1, "refilled", 3),
			arrive(1, "removed", 1, 2, 3), arrive(1, "removed", -2, -9),
			arrive(1, "twice", 4), arrive(1, "twice", 4))
		j.expect(reportState(j.s, in), stateAfter("cleared"), stateAfter("refilled", 3),
			"removed count=3 bag=[1 2 3] sum=6 squares=[1 9] set=[1 3] list=[3 1]",
			"twice count=2 bag=[4 4] sum=8 squares=[16] set=[4] list=[4 4]")
		j.run()
	})
}

// runningTotal adds each value, times its side input, to its key's total.
type runningTotal struct{ Total state.Value[int] }

func (f *runningTotal) ProcessElement(sp state.Provider, key string, v, factor int) (string, int, error) {
	total, _, err := f.Total.Read(sp)
	total += v * factor
	return key, total, errors.Join(err, f.Total.Write(sp, total))
}

func TestAStatefulDoFnWaitsForItsSideInput(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := tenSeconds(j.s, j.play(arrive(1, "a", 1), arrive(2, "a", 1), arrive(11, "a", 1), arrive(3, "factor", 10), watermarkTo(10), arrive(12, "factor", 20)))
		totals := beam.ParDo(j.s, &runningTotal{state.MakeValueState[int]("total")}, in, side(j.valuesOf("factor", in)))
		j.expect(totals, "a: 10", "a: 20", "factor: 100", "a: 20", "factor: 400")
		j.requireDrops(j.run(), 0, 0)
	})
}

// totalOfGroups adds each pane to its key's total.
type totalOfGroups struct{ Total state.Value[int] }

func (f *totalOfGroups) ProcessElement(sp state.Provider, key string, values func(*int) bool) (string, int, error) {
	_, sum := sumGroup(key, values)
	return (&runningTotal{f.Total}).ProcessElement(sp, key, sum, 1)
}

func TestStateOutlastsThePanesOfAGroupByKey(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := tenSeconds(j.s, j.play(arrive(1, "a", 1, 2), arrive(1, "b", 7), arrive(2, "a", 4, 8), arrive(3, "a", 16), arrive(11, "a", 32)), beam.Trigger(every(2)))
		totals := beam.ParDo(j.s, &totalOfGroups{state.MakeValueState[int]("total")}, beam.GroupByKey(j.s, in))
		j.expect(totals, "a: 3", "a: 15", "a: 31", "b: 7", "a: 32")
		j.requireDrops(j.run(), 0, 0)
	})
}

func TestALargeGroupReachesAStatefulDoFnWhole(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		groups := beam.GroupByKey(j.s, beam.ParDo(j.s, underKeyA, numbers(j.s, streamed)))
		j.expect(beam.ParDo(j.s, &totalOfGroups{state.MakeValueState[int]("total")}, groups), fmt.Sprint("a: ", streamed*(streamed-1)/2))
		j.run()
	})
}

// depot keeps each place's parcels, and at the window's end reports how many it has, beside its side input.
type depot struct {
	Parcels state.Bag[parcel]
	End     timers.EventTime
}

func (f *depot) ProcessElement(w beam.Window, sp state.Provider, tp timers.Provider, _ place, p parcel, _ func(*int) bool, _ func(string)) error {
	f.End.Set(tp, w.MaxTimestamp().ToTime())
	return f.Parcels.Add(sp, p)
}

func (f *depot) OnTimer(sp state.Provider, _ timers.Provider, at place, _ timers.Context, side func(*int) bool, emit func(string)) error {
	parcels, _, err := f.Parcels.Read(sp)
	emit(fmt.Sprint(at, len(parcels), sortedText(side)))
	return err
}

func TestATimerSeesItsStructKeyALargeBagAndASideInput(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		parcels := beam.ParDo(j.s, toParcel, numbers(j.s, 10_000))
		j.expect(beam.ParDo(j.s, &depot{state.MakeBagState[parcel]("parcels"), timers.InEventTime("end")}, parcels, side(numbers(j.s, 2))),
			"{NL 0} 5000[0 1]", "{NL 1} 5000[0 1]")
		j.run()
	})
}

func TestStatefulDoFnsInARowKeepTheirStateApart(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		totals, one := j.play(arrive(1, "a", 1), arrive(2, "a", 2), arrive(3, "a", 4)), side(beam.Create(j.s, 1))
		for range 2 {
			totals = beam.ParDo(j.s, &runningTotal{state.MakeValueState[int]("total")}, totals, one)
		}
		j.expect(totals, "a: 1", "a: 4", "a: 11")
		j.run()
	})
}

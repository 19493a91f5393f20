package steps

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	Declare(everyState{})
	// The SDK's combining state panics on a function that it can call only by reflection.
	register.Function2x1(Add)
}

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
	emit(fmt.Sprintf(stateReport, key+WindowText(w), count, bag, sum, squares, set, list))
	return errors.Join(errCount, errBag, errSum, errMap, errSet, errList)
}

// ReportState keeps a KV<string,int> in state of every kind, and emits one report for each key and window.
func ReportState(s beam.Scope, pairs beam.PCollection) beam.PCollection {
	return beam.ParDo(s, &everyState{
		state.MakeValueState[int]("count"), state.MakeBagState[int]("bag"), state.MakeCombiningState[int, int, int]("sum", Add),
		state.MakeMapState[int, int]("square"), state.MakeSetState[int]("set"), state.MakeOrderedListState[int]("list"), timers.InEventTime("end"),
	}, pairs)
}

const stateReport = "%s count=%d bag=%v sum=%d squares=%v set=%v list=%v"

// StateAfter is what ReportState reports of distinct, ascending values.
func StateAfter(keyAndWindow string, values ...int) string {
	sum, squares, descending := 0, []int{}, slices.Clone(values)
	for _, v := range values {
		sum, squares = sum+v, append(squares, v*v)
	}
	slices.Reverse(descending)
	return fmt.Sprintf(stateReport, keyAndWindow, len(values), values, sum, squares, values, descending)
}

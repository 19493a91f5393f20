package model

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(depot{}, runningTotal{}, totalOfGroups{}) }

func TestStateOfEveryKindBelongsToItsKeyAndWindow(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 2), script.Arrive(2, "ab", 5), script.Arrive(7, "a", 3, 1), script.Arrive(12, "a", 4), script.WatermarkTo(10), script.Arrive(8, "a", 6))
		j.Expect(steps.ReportState(j.S, sliding(j.S, 5*time.Second, 10*time.Second, in)),
			steps.StateAfter("a [-5,5)", 2), steps.StateAfter("a [0,10)", 1, 2, 3), steps.StateAfter("a [5,15)", 1, 3, 4, 6), steps.StateAfter("a [10,20)", 4),
			steps.StateAfter("ab [-5,5)", 5), steps.StateAfter("ab [0,10)", 5))
		j.RequireDrops(j.Run(), 1, 0)
	})
}

func TestStateOfEveryKindCanBeClearedAndItsEntriesRemoved(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "cleared", 1, 2), script.Arrive(1, "cleared", 1000),
			script.Arrive(1, "refilled", 1, 2), script.Arrive(1, "refilled", 1000), script.Arrive(1, "refilled", 3),
			script.Arrive(1, "removed", 1, 2, 3), script.Arrive(1, "removed", -2, -9),
			script.Arrive(1, "twice", 4), script.Arrive(1, "twice", 4))
		j.Expect(steps.ReportState(j.S, in), steps.StateAfter("cleared"), steps.StateAfter("refilled", 3),
			"removed count=3 bag=[1 2 3] sum=6 squares=[1 9] set=[1 3] list=[3 1]",
			"twice count=2 bag=[4 4] sum=8 squares=[16] set=[4] list=[4 4]")
		j.Run()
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
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := steps.TenSeconds(j.S, j.Play(script.Arrive(1, "a", 1), script.Arrive(2, "a", 1), script.Arrive(11, "a", 1), script.Arrive(3, "factor", 10), script.WatermarkTo(10), script.Arrive(12, "factor", 20)))
		totals := beam.ParDo(j.S, &runningTotal{state.MakeValueState[int]("total")}, in, steps.Side(valuesOf(j.S, "factor", in)))
		j.Expect(totals, "a: 10", "a: 20", "factor: 100", "a: 20", "factor: 400")
		j.RequireDrops(j.Run(), 0, 0)
	})
}

// totalOfGroups adds each pane to its key's total.
type totalOfGroups struct{ Total state.Value[int] }

func (f *totalOfGroups) ProcessElement(sp state.Provider, key string, values func(*int) bool) (string, int, error) {
	_, sum := steps.SumGroup(key, values)
	return (&runningTotal{f.Total}).ProcessElement(sp, key, sum, 1)
}

func TestStateOutlastsThePanesOfAGroupByKey(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := steps.TenSeconds(j.S, j.Play(script.Arrive(1, "a", 1, 2), script.Arrive(1, "b", 7), script.Arrive(2, "a", 4, 8), script.Arrive(3, "a", 16), script.Arrive(11, "a", 32)), beam.Trigger(every(2)))
		totals := beam.ParDo(j.S, &totalOfGroups{state.MakeValueState[int]("total")}, beam.GroupByKey(j.S, in))
		j.Expect(totals, "a: 3", "a: 15", "a: 31", "b: 7", "a: 32")
		j.RequireDrops(j.Run(), 0, 0)
	})
}

func TestALargeGroupReachesAStatefulDoFnWhole(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		groups := beam.GroupByKey(j.S, beam.ParDo(j.S, underKeyA, steps.Numbers(j.S, steps.ManyInts)))
		j.Expect(beam.ParDo(j.S, &totalOfGroups{state.MakeValueState[int]("total")}, groups), fmt.Sprint("a: ", steps.ManyInts*(steps.ManyInts-1)/2))
		j.Run()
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
	emit(fmt.Sprint(at, len(parcels), steps.SortedText(side)))
	return err
}

func TestATimerSeesItsStructKeyALargeBagAndASideInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		parcels := beam.ParDo(j.S, toParcel, steps.Numbers(j.S, 10_000))
		j.Expect(beam.ParDo(j.S, &depot{state.MakeBagState[parcel]("parcels"), timers.InEventTime("end")}, parcels, steps.Side(steps.Numbers(j.S, 2))),
			"{NL 0} 5000[0 1]", "{NL 1} 5000[0 1]")
		j.Run()
	})
}

func TestStatefulDoFnsInARowKeepTheirStateApart(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		totals, one := j.Play(script.Arrive(1, "a", 1), script.Arrive(2, "a", 2), script.Arrive(3, "a", 4)), steps.Side(beam.Create(j.S, 1))
		for range 2 {
			totals = beam.ParDo(j.S, &runningTotal{state.MakeValueState[int]("total")}, totals, one)
		}
		j.Expect(totals, "a: 1", "a: 4", "a: 11")
		j.Run()
	})
}

package model

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() {
	steps.Declare(unlessMain, withNegative, atLeastFive, toKeyOne, byParityOfValue, addZero, sumBoth, rememberLast{})
}

func unlessMain(key string, v int, emit func(string, int)) {
	if key != "main" {
		emit(key, v)
	}
}

func withNegative(_ string, v int, emit func(int)) {
	emit(v)
	emit(-v)
}

func atLeastFive(_ string, v int, emit func(int)) {
	if v >= 5 {
		emit(v)
	}
}

func toKeyOne(_ string, v int) (int, int)                        { return 1, v }
func byParityOfValue(_ string, v int) (int, int)                 { return v % 2, v }
func addZero(key string, v int, _ func(*int) bool) (string, int) { return key, v }

func sumBoth(key string, left, right func(*int) bool) int {
	_, l := steps.SumGroup(key, left)
	_, r := steps.SumGroup(key, right)
	return l + r
}

type rememberLast struct{ Last state.Value[int] }

func (f *rememberLast) ProcessElement(p state.Provider, _ string, v int) (int, error) {
	return v, f.Last.Write(p, v)
}

// expectEachKeysLatestPane takes pairs whose sums are a=1, b=20 and c=300 when main element 0
// comes, and then a=5 for element 1, and a=5, b=21 for element 2. It hides the keys in many ways.
func expectEachKeysLatestPane(j *harness.Job, in beam.PCollection) {
	s, main := j.S, valuesOf(j.S, "main", in)
	pairs := beam.ParDo(s, unlessMain, in)
	sums := beam.CombinePerKey(s, steps.Add, pairs)
	values := beam.DropKey(s, sums)
	for _, side := range []beam.PCollection{
		values,
		beam.DropKey(s, beam.ParDo(s, steps.SumGroup, beam.GroupByKey(s, pairs))),
		beam.Reshuffle(s, values),
		beam.DropKey(s, beam.Reshuffle(s, sums)),
		beam.ParDo(s, &rememberLast{state.MakeValueState[int]("last")}, sums),
		beam.DropKey(s, beam.ParDo(s, addZero, sums, steps.Side(values))),
	} {
		j.Expect(beam.ParDo(s, withSide, main, steps.Side(side)), "0 sees [1 20 300]", "1 sees [20 300 5]", "2 sees [21 300 5]")
	}
	iterate := func(side beam.PCollection) beam.PCollection { return beam.ParDo(s, withSide, main, steps.Side(side)) }
	j.Expect(iterate(beam.ParDo(s, withNegative, sums)), "0 sees [-1 -20 -300 1 20 300]", "1 sees [-20 -300 -5 20 300 5]", "2 sees [-21 -300 -5 21 300 5]")
	j.Expect(iterate(beam.ParDo(s, atLeastFive, sums)), "0 sees [20 300]", "1 sees [20 300 5]", "2 sees [21 300 5]")
	j.Expect(iterate(beam.ParDo(s, sumBoth, beam.CoGroupByKey(s, pairs, pairs))), "0 sees [2 40 600]", "1 sees [10 40 600]", "2 sees [10 42 600]")

	// Two groupings have the same keys, and count their panes apart.
	both := beam.Flatten(s, sums, beam.CombinePerKey(s, steps.Add, pairs))
	j.Expect(iterate(beam.DropKey(s, both)), "0 sees [1 1 20 20 300 300]", "1 sees [20 20 300 300 5 5]", "2 sees [21 21 300 300 5 5]")

	oneKey, moving := beam.ParDo(s, toKeyOne, sums), beam.ParDo(s, byParityOfValue, sums)
	j.Expect(beam.ParDo(s, withPairs, main, steps.Side(oneKey)), "0 sees [1=1 1=20 1=300]", "1 sees [1=20 1=300 1=5]", "2 sees [1=21 1=300 1=5]")
	j.Expect(beam.ParDo(s, withPairs, main, steps.Side(moving)), "0 sees [0=20 0=300 1=1]", "1 sees [0=20 0=300 1=5]", "2 sees [0=300 1=21 1=5]")
	j.Expect(beam.ParDo(s, steps.LookUp, main, steps.Side(oneKey)), "0: []", "1: [20 300 5]", "2: []")
}

func TestALatePaneReplacesOnlyWhatItsOwnKeyGaveToASideInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "a", 1), script.Arrive(1, "b", 20), script.Arrive(1, "c", 300), script.WatermarkTo(11), script.Arrive(2, "main", 0),
			script.Arrive(2, "a", 4), script.Arrive(2, "main", 1), script.Arrive(2, "b", 1), script.Arrive(2, "main", 2))
		expectEachKeysLatestPane(j, steps.TenSeconds(j.S, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate()))
		j.Run()
	})
}

func TestAnEarlyPaneReplacesOnlyWhatItsOwnKeyGaveToASideInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "a", 1), script.Arrive(1, "b", 20), script.Arrive(1, "c", 100, 200), script.Arrive(2, "main", 0),
			script.Arrive(2, "a", 1, 1, 2), script.Arrive(2, "main", 1), script.Arrive(2, "b", 1), script.Arrive(2, "main", 2))
		expectEachKeysLatestPane(j, steps.Globally(j.S, in, trigger.Always(), beam.PanesAccumulate()))
		j.Run()
	})
}

func TestADiscardingPaneReplacesItsOwnKeysAmongEqualValues(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "a", 7), script.Arrive(1, "b", 7), script.Arrive(1, "c", 7), script.WatermarkTo(11),
			script.Arrive(2, "b", 4), script.Arrive(2, "main", 0), script.Arrive(2, "c", 4), script.Arrive(2, "b", 7), script.Arrive(2, "main", 1))
		lenient := steps.TenSeconds(j.S, in, beam.AllowedLateness(5*time.Second))
		values := beam.DropKey(j.S, beam.CombinePerKey(j.S, steps.Add, beam.ParDo(j.S, unlessMain, lenient)))
		for _, side := range []beam.PCollection{values, beam.Reshuffle(j.S, values)} {
			j.Expect(beam.ParDo(j.S, withSide, valuesOf(j.S, "main", lenient), steps.Side(side)), "0 sees [4 7 7]", "1 sees [4 7 7]")
		}
		j.Run()
	})
}

func TestADiscardingPaneLeavesTheKeysThatItDoesNotGive(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := steps.Globally(j.S, j.Play(script.Arrive(1, "a", 1), script.Arrive(1, "b", 7), script.Arrive(1, "a", 2), script.Arrive(1, "a", 4), script.Arrive(1, "main", 0)), trigger.Always())
		latest := beam.ParDo(j.S, byParityOfValue, beam.CombinePerKey(j.S, steps.Add, beam.ParDo(j.S, unlessMain, in)))
		j.Expect(beam.ParDo(j.S, withPairs, valuesOf(j.S, "main", in), steps.Side(latest)), "0 sees [0=4 1=1 1=7]")
		j.Run()
	})
}

func TestASplittableDoFnBeforeASideInputLosesNoKeysResults(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(script.Arrive(1, "a", 1), script.Arrive(1, "b", 3), script.WatermarkTo(11), script.Arrive(2, "a", 1), script.Arrive(2, "main", 0))
		lenient := steps.TenSeconds(j.S, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())
		sums := beam.DropKey(j.S, beam.CombinePerKey(j.S, steps.Add, beam.ParDo(j.S, unlessMain, lenient)))
		counted := beam.DropValue(j.S, beam.ParDo(j.S, &steps.CountUp{Splits: 1}, sums))
		// Both of a's panes stay, since nothing says which of the values were its.
		j.Expect(beam.ParDo(j.S, withSide, valuesOf(j.S, "main", lenient), steps.Side(counted)), "0 sees [0 0 0 1 1 2]")
		j.Run()
	})
}

func TestManyKeysOfASideInputAreReplacedOneByOne(t *testing.T) {
	const keys = 16_000
	j := harness.NewJob(t, 2)
	var all, odd []any
	for i := range keys {
		pair := steps.TimedPair{Key: strconv.Itoa(i), Value: 1 << 30, At: 1}
		if all = append(all, pair); i%2 == 1 {
			odd = append(odd, pair)
		}
	}
	main := steps.TimedPair{Key: "main", At: 1}
	in := j.Play(script.Elements(1, all...), script.WatermarkTo(11), script.Elements(1, odd...), script.Elements(1, main), script.Elements(1, all...), script.Elements(1, main))
	lenient := steps.TenSeconds(j.S, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate())
	sums := beam.DropKey(j.S, beam.CombinePerKey(j.S, steps.Add, beam.ParDo(j.S, unlessMain, lenient)))
	j.Expect(beam.ParDo(j.S, sumSide, valuesOf(j.S, "main", lenient), steps.Side(sums)), fmt.Sprint(keys*3/2<<30), fmt.Sprint(keys*5/2<<30))
	j.Run()
}

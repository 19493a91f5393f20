package model

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(listSide, listSideTwice, lookUpPlace, sumSide, listPairs) }

func listSide(main beam.T, side func(*int) bool) (beam.T, string) {
	return main, steps.SortedText(side)
}

func listSideTwice(n int, open func() func(*int) bool, slice []string) (int, string) {
	return n, fmt.Sprint(steps.SortedText(open()), steps.SortedText(open()), slice)
}

func lookUpPlace(zone int, side func(place) func(*parcel) bool) (int, string) {
	return zone, steps.SortedText(side(place{"NL", zone}))
}

func listPairs(_ []byte, side func(*int, *int) bool, emit func(int, int)) {
	for k, v := 0, 0; side(&k, &v); {
		emit(k, v)
	}
}

func TestEverySlotSeesTheWholeSideInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		s, ints := j.S, steps.Numbers(j.S, 4)
		j.Expect(beam.ParDo(s, steps.PlusSingleton, ints, steps.Side(beam.Combine(s, steps.Add, ints))), "6", "7", "8", "9")
		j.Expect(beam.ParDo(s, listSide, ints, steps.Side(ints)), "0: [0 1 2 3]", "1: [0 1 2 3]", "2: [0 1 2 3]", "3: [0 1 2 3]")
		j.Expect(beam.ParDo(s, listSideTwice, steps.Numbers(s, 2), steps.Side(ints), steps.Side(beam.Create(s, "x"))), "0: [0 1 2 3][0 1 2 3][x]", "1: [0 1 2 3][0 1 2 3][x]")
		j.Expect(beam.ParDo(s, listPairs, beam.Impulse(s), steps.Side(steps.Keyed(s, 2, ints))), "0: 0", "1: 1", "0: 2", "1: 3")
		j.Run()
	})
}

func TestAMultimapSideInputGivesTheValuesOfOneKey(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		j.Expect(beam.ParDo(j.S, steps.LookUp, beam.Create(j.S, 0, 1, 2, 0, 0), steps.Side(steps.Keyed(j.S, 2, steps.Numbers(j.S, 5)))),
			"0: [0 2 4]", "1: [1 3]", "2: []", "0: [0 2 4]", "0: [0 2 4]")
		j.Expect(beam.ParDo(j.S, lookUpPlace, steps.Numbers(j.S, 3), steps.Side(beam.ParDo(j.S, toParcel, steps.Numbers(j.S, 2)))),
			"0: [{{NL 0} [0] false}]", "1: [{{NL 1} [0.5] false}]", "2: []")
		j.Run()
	})
}

func TestAnEmptySideInputStillReleasesTheMainInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		none := steps.Numbers(j.S, 0)
		j.Expect(beam.ParDo(j.S, listSide, steps.Numbers(j.S, 2), steps.Side(none)), "0: []", "1: []")
		j.Expect(beam.ParDo(j.S, steps.LookUp, steps.Numbers(j.S, 2), steps.Side(steps.Keyed(j.S, 2, none))), "0: []", "1: []")
		j.Run()
	})
}

func TestAnEmptySingletonFailsItsStep(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		beam.ParDo(j.S.Scope("Offset"), steps.PlusSingleton, steps.Numbers(j.S, 1), steps.Side(steps.Numbers(j.S, 0)))
		j.Fails(`"Offset/`, "got 0 values")
	})
}

func sumSide(_ int, side func(*int) bool) int {
	_, sum := steps.SumGroup(0, side)
	return sum
}

func TestASideInputTooLargeToCacheIsReadWholeEveryTime(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		const n = 30_000
		sum := fmt.Sprint(n * (n - 1) / 2)
		j.Expect(beam.ParDo(j.S, sumSide, beam.Create(j.S, 1, 2, 3), steps.Side(steps.Numbers(j.S, n))), sum, sum, sum)
		j.Run()
	})
}

func TestEachMainWindowReadsItsOwnSideWindow(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		const five, ten = 5 * time.Second, 10 * time.Second
		s := j.S
		main := beam.DropValue(s, events(s, event{Key: "a", At: 1}, event{Key: "b", At: 7}, event{Key: "c", At: 12}, event{Key: "d", At: 41}))
		values := beam.DropKey(s, events(s, event{Value: 1, At: 2}, event{Value: 2, At: 9.999}, event{Value: 3, At: 10}))

		j.Expect(beam.ParDo(s, listSide, steps.Fixed(s, five, main), steps.Side(values)), "a: [1 2 3]", "b: [1 2 3]", "c: [1 2 3]", "d: [1 2 3]")
		j.Expect(beam.ParDo(s, listSide, steps.Fixed(s, five, main), steps.Side(steps.Fixed(s, ten, values))), "a: [1 2]", "b: [1 2]", "c: [3]", "d: []")
		j.Expect(beam.ParDo(s, listSide, steps.Fixed(s, five, main), steps.Side(sliding(s, five, ten, values))), "a: [1]", "b: [1 2]", "c: [2 3]", "d: []")
		j.ExpectTimed(beam.ParDo(s, listSide, sliding(s, five, ten, main), steps.Side(steps.Fixed(s, five, values))),
			"a: [1] @1 [-5,5)", "a: [2] @1 [0,10)", "b: [2] @7 [0,10)", "b: [3] @7 [5,15)",
			"c: [3] @12 [5,15)", "c: [] @12 [10,20)", "d: [] @41 [35,45)", "d: [] @41 [40,50)")
		j.Run()
	})
}

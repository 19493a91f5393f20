package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() {
	declare(plusSingleton, listSide, listSideTwice, lookUp, lookUpPlace, sumSide, listPairs)
}

func side(col beam.PCollection) beam.SideInput { return beam.SideInput{Input: col} }

func plusSingleton(n, side int) int { return n + side }

func listSide(main beam.T, side func(*int) bool) (beam.T, string) { return main, sortedText(side) }

func listSideTwice(n int, open func() func(*int) bool, slice []string) (int, string) {
	return n, fmt.Sprint(sortedText(open()), sortedText(open()), slice)
}

func lookUp(key int, side func(int) func(*int) bool) (int, string) {
	return key, sortedText(side(key))
}

func lookUpPlace(zone int, side func(place) func(*parcel) bool) (int, string) {
	return zone, sortedText(side(place{"NL", zone}))
}

func listPairs(_ []byte, side func(*int, *int) bool, emit func(int, int)) {
	for k, v := 0, 0; side(&k, &v); {
		emit(k, v)
	}
}

func TestEverySlotSeesTheWholeSideInput(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		s, ints := j.s, numbers(j.s, 4)
		j.expect(beam.ParDo(s, plusSingleton, ints, side(beam.Combine(s, add, ints))), "6", "7", "8", "9")
		j.expect(beam.ParDo(s, listSide, ints, side(ints)), "0: [0 1 2 3]", "1: [0 1 2 3]", "2: [0 1 2 3]", "3: [0 1 2 3]")
		j.expect(beam.ParDo(s, listSideTwice, numbers(s, 2), side(ints), side(beam.Create(s, "x"))), "0: [0 1 2 3][0 1 2 3][x]", "1: [0 1 2 3][0 1 2 3][x]")
		j.expect(beam.ParDo(s, listPairs, beam.Impulse(s), side(keyed(s, 2, ints))), "0: 0", "1: 1", "0: 2", "1: 3")
		j.run()
	})
}

func TestAMultimapSideInputGivesTheValuesOfOneKey(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		j.expect(beam.ParDo(j.s, lookUp, beam.Create(j.s, 0, 1, 2, 0, 0), side(keyed(j.s, 2, numbers(j.s, 5)))),
			"0: [0 2 4]", "1: [1 3]", "2: []", "0: [0 2 4]", "0: [0 2 4]")
		j.expect(beam.ParDo(j.s, lookUpPlace, numbers(j.s, 3), side(beam.ParDo(j.s, toParcel, numbers(j.s, 2)))),
			"0: [{{NL 0} [0] false}]", "1: [{{NL 1} [0.5] false}]", "2: []")
		j.run()
	})
}

func TestAnEmptySideInputStillReleasesTheMainInput(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		none := numbers(j.s, 0)
		j.expect(beam.ParDo(j.s, listSide, numbers(j.s, 2), side(none)), "0: []", "1: []")
		j.expect(beam.ParDo(j.s, lookUp, numbers(j.s, 2), side(keyed(j.s, 2, none))), "0: []", "1: []")
		j.run()
	})
}

func TestAnEmptySingletonFailsItsStep(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		beam.ParDo(j.s.Scope("Offset"), plusSingleton, numbers(j.s, 1), side(numbers(j.s, 0)))
		j.fails(`"Offset/`, "got 0 values")
	})
}

func sumSide(_ int, side func(*int) bool) int {
	_, sum := sumGroup(0, side)
	return sum
}

func TestASideInputTooLargeToCacheIsReadWholeEveryTime(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		const n = 30_000
		sum := fmt.Sprint(n * (n - 1) / 2)
		j.expect(beam.ParDo(j.s, sumSide, beam.Create(j.s, 1, 2, 3), side(numbers(j.s, n))), sum, sum, sum)
		j.run()
	})
}

func TestEachMainWindowReadsItsOwnSideWindow(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		const five, ten = 5 * time.Second, 10 * time.Second
		s := j.s
		main := beam.DropValue(s, events(s, event{Key: "a", At: 1}, event{Key: "b", At: 7}, event{Key: "c", At: 12}, event{Key: "d", At: 41}))
		values := beam.DropKey(s, events(s, event{Value: 1, At: 2}, event{Value: 2, At: 9.999}, event{Value: 3, At: 10}))

		j.expect(beam.ParDo(s, listSide, fixed(s, five, main), side(values)), "a: [1 2 3]", "b: [1 2 3]", "c: [1 2 3]", "d: [1 2 3]")
		j.expect(beam.ParDo(s, listSide, fixed(s, five, main), side(fixed(s, ten, values))), "a: [1 2]", "b: [1 2]", "c: [3]", "d: []")
		j.expect(beam.ParDo(s, listSide, fixed(s, five, main), side(sliding(s, five, ten, values))), "a: [1]", "b: [1 2]", "c: [2 3]", "d: []")
		j.expectTimed(beam.ParDo(s, listSide, sliding(s, five, ten, main), side(fixed(s, five, values))),
			"a: [1] @1 [-5,5)", "a: [2] @1 [0,10)", "b: [2] @7 [0,10)", "b: [3] @7 [5,15)",
			"c: [3] @12 [5,15)", "c: [] @12 [10,20)", "d: [] @41 [35,45)", "d: [] @41 [40,50)")
		j.run()
	})
}

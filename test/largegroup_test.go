package test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() {
	declare(sumBothGroups, sumGroupPlusSide, ignoreValues, readTen, weighMemory{}, padding{})
}

// streamed is a number of ints whose thirds are each too many to be passed in line, and are read from the store.
const streamed = 90_000

func TestEachConsumerOfALargeGroupReadsAllOfIt(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		groups := beam.GroupByKey(j.s, keyed(j.s, 3, numbers(j.s, streamed)))
		j.expectAll(beam.ParDo(j.s, sumGroup, groups), sumsByRemainder(streamed, 3))
		j.expectAll(beam.ParDo(j.s, sumGroup, groups), sumsByRemainder(streamed, 3))
		j.run()
	})
}

func ignoreValues(key int, _ func(*int) bool) int { return key }

func readTen(key int, values func(*int) bool) (int, int) {
	n := 0
	for v := 0; n < 10 && values(&v); {
		n++
	}
	return key, n
}

func TestValuesLeftUnreadDoNotDisturbTheNextGroup(t *testing.T) {
	for name, n := range map[string]int{"in line": 60, "streamed": streamed} {
		t.Run(name, func(t *testing.T) {
			eachParallelism(t, func(_ *testing.T, j *job) {
				groups := beam.GroupByKey(j.s, keyed(j.s, 3, numbers(j.s, n)))
				j.expect(beam.ParDo(j.s, ignoreValues, groups), "0", "1", "2")
				j.expect(beam.ParDo(j.s, readTen, groups), "0: 10", "1: 10", "2: 10")
				j.run()
			})
		})
	}
}

func sumBothGroups(key int, left, right func(*int) bool) (int, string) {
	_, a := sumGroup(key, left)
	_, b := sumGroup(key, right)
	return key, fmt.Sprint(a, b)
}

func TestCoGroupByKeyStreamsLargeGroups(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		ints := numbers(j.s, streamed)
		joined := beam.CoGroupByKey(j.s, keyed(j.s, 1, ints), keyed(j.s, 1, beam.ParDo(j.s, negate, ints)))
		const sum = streamed * (streamed - 1) / 2
		j.expect(beam.ParDo(j.s, sumBothGroups, joined), fmt.Sprint("0: ", sum, -sum))
		j.run()
	})
}

func sumGroupPlusSide(key int, values func(*int) bool, side int) (int, int) {
	_, sum := sumGroup(key, values)
	return key, sum + side
}

func TestALargeGroupOutlastsTheWaitForASideInput(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		groups := beam.GroupByKey(j.s, keyed(j.s, 1, numbers(j.s, streamed)))
		// The side input comes from the same group, so it cannot be ready before the group has fired.
		side := beam.SideInput{Input: beam.DropKey(j.s, beam.ParDo(j.s, sumGroup, groups))}
		j.expect(beam.ParDo(j.s, sumGroupPlusSide, groups, side), fmt.Sprint("0: ", streamed*(streamed-1)))
		j.run()
	})
}

// padding turns each int into that many bytes under one key.
type padding struct{ Size int }

func (f *padding) ProcessElement(int) (int, []byte) { return 0, make([]byte, f.Size) }

type weighMemory struct{ Hook hook }

func (f *weighMemory) ProcessElement(ctx context.Context, _ int, values func(*[]byte) bool) int {
	total := 0
	for v := []byte(nil); values(&v); {
		total += len(v)
		f.Hook.call(ctx, total)
	}
	return total
}

func TestAGroupLargerThanAnyElementIsNotHeldInMemory(t *testing.T) {
	const values, size = 2000, 100_000
	j := newJob(t, 4)
	var live uint64
	weigh := j.hook(func(_ context.Context, read any) {
		if read == values*size/2 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // The second empties the pools.
			runtime.ReadMemStats(&stats)
			live = stats.HeapAlloc
		}
	})
	groups := beam.GroupByKey(j.s, beam.ParDo(j.s, &padding{Size: size}, numbers(j.s, values)))
	j.expect(beam.ParDo(j.s, &weighMemory{Hook: weigh}, groups), fmt.Sprint(values*size))
	j.run()
	if live == 0 || live > values*size/2 {
		t.Errorf("the heap had %d MB in the middle of a group of %d MB", live/1e6, values*size/1_000_000)
	}
}

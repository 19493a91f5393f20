package model

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(sumBothGroups, ignoreValues, readTen) }

func TestEachConsumerOfALargeGroupReadsAllOfIt(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		groups := beam.GroupByKey(j.S, steps.Keyed(j.S, 3, steps.Numbers(j.S, steps.ManyInts)))
		j.ExpectAll(beam.ParDo(j.S, steps.SumGroup, groups), steps.SumsByRemainder(steps.ManyInts, 3))
		j.ExpectAll(beam.ParDo(j.S, steps.SumGroup, groups), steps.SumsByRemainder(steps.ManyInts, 3))
		j.Run()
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
	for name, n := range map[string]int{"in line": 60, "streamed": steps.ManyInts} {
		t.Run(name, func(t *testing.T) {
			harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
				groups := beam.GroupByKey(j.S, steps.Keyed(j.S, 3, steps.Numbers(j.S, n)))
				j.Expect(beam.ParDo(j.S, ignoreValues, groups), "0", "1", "2")
				j.Expect(beam.ParDo(j.S, readTen, groups), "0: 10", "1: 10", "2: 10")
				j.Run()
			})
		})
	}
}

func sumBothGroups(key int, left, right func(*int) bool) (int, string) {
	_, a := steps.SumGroup(key, left)
	_, b := steps.SumGroup(key, right)
	return key, fmt.Sprint(a, b)
}

func TestCoGroupByKeyStreamsLargeGroups(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		ints := steps.Numbers(j.S, steps.ManyInts)
		joined := beam.CoGroupByKey(j.S, steps.Keyed(j.S, 1, ints), steps.Keyed(j.S, 1, beam.ParDo(j.S, negate, ints)))
		const sum = steps.ManyInts * (steps.ManyInts - 1) / 2
		j.Expect(beam.ParDo(j.S, sumBothGroups, joined), fmt.Sprint("0: ", sum, -sum))
		j.Run()
	})
}

func TestALargeGroupOutlastsTheWaitForASideInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		groups := beam.GroupByKey(j.S, steps.Keyed(j.S, 1, steps.Numbers(j.S, steps.ManyInts)))
		// The side input comes from the same group, so it cannot be ready before the group has fired.
		side := beam.SideInput{Input: beam.DropKey(j.S, beam.ParDo(j.S, steps.SumGroup, groups))}
		j.Expect(beam.ParDo(j.S, steps.SumGroupPlusSide, groups, side), fmt.Sprint("0: ", steps.ManyInts*(steps.ManyInts-1)))
		j.Run()
	})
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestAGroupLargerThanAnyElementIsNotHeldInMemory(t *testing.T) {
	const values, size = 2000, 100_000
	// An embedded broker's topics stay in the heap for some seconds after it is closed.
	harness.Eventually(t, "the memory of earlier tests to be freed", func() bool { return liveHeap() < values*size/4 })
	j := harness.NewJobOnDisk(t, 4)
	var live uint64
	weigh := j.Hook(func(_ context.Context, read any) {
		if read == values*size/2 {
			live = liveHeap()
		}
	})
	groups := beam.GroupByKey(j.S, beam.ParDo(j.S, &steps.Padding{Size: size}, steps.Numbers(j.S, values)))
	j.Expect(beam.ParDo(j.S, &steps.WeighMemory{Hook: weigh}, groups), fmt.Sprint(values*size))
	j.Run()
	if live == 0 || live > values*size/2 {
		t.Errorf("the heap had %d MB in the middle of a group of %d MB", live/1e6, values*size/1_000_000)
	}
}

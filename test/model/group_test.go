package model

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(swap, place{}, parcel{}, toParcel) }

var visits = []event{{"a", 1, 0}, {"a", 2, 9.999}, {"a", 3, 10}, {"b", 4, 4}, {"", 5, 27}}

func TestGroupByKeyGathersEachKeyInEachWindow(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := events(j.S, visits...)
		j.Expect(beam.GroupByKey(j.S, in), "a: [1 2 3]", "b: [4]", ": [5]")
		j.ExpectTimed(beam.GroupByKey(j.S, steps.Fixed(j.S, 10*time.Second, in)),
			"a: [1 2] @9.999 [0,10)", "a: [3] @19.999 [10,20)", "b: [4] @9.999 [0,10)", ": [5] @29.999 [20,30)")
		j.ExpectTimed(beam.GroupByKey(j.S, sliding(j.S, 10*time.Second, 20*time.Second, in)),
			"a: [1 2] @9.999 [-10,10)", "a: [1 2 3] @19.999 [0,20)", "a: [3] @29.999 [10,30)",
			"b: [4] @9.999 [-10,10)", "b: [4] @19.999 [0,20)", ": [5] @29.999 [10,30)", ": [5] @39.999 [20,40)")
		j.Run()
	})
}

func TestCoGroupByKeyJoinsEachKeyInEachWindow(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		left := events(j.S, event{"a", 1, 1}, event{"a", 2, 11}, event{"b", 3, 1})
		right := events(j.S, event{"a", 7, 2}, event{"c", 8, 12})
		const ten = 10 * time.Second

		global := beam.CoGroupByKey(j.S, left, right)
		j.Expect(global, "a: [1 2] [7]", "b: [3] []", "c: [] [8]")
		j.Expect(global, "a: [1 2] [7]", "b: [3] []", "c: [] [8]")
		j.Expect(beam.CoGroupByKey(j.S, right, right), "a: [7] [7]", "c: [8] [8]")
		j.ExpectTimed(beam.CoGroupByKey(j.S, steps.Fixed(j.S, ten, left), steps.Fixed(j.S, ten, right)),
			"a: [1] [7] @9.999 [0,10)", "a: [2] [] @19.999 [10,20)", "b: [3] [] @9.999 [0,10)", "c: [] [8] @19.999 [10,20)")
		j.ExpectTimed(beam.CoGroupByKey(j.S, sliding(j.S, ten, 2*ten, left), sliding(j.S, ten, 2*ten, right)),
			"a: [1] [7] @9.999 [-10,10)", "a: [1 2] [7] @19.999 [0,20)", "a: [2] [] @29.999 [10,30)",
			"b: [3] [] @9.999 [-10,10)", "b: [3] [] @19.999 [0,20)", "c: [] [8] @19.999 [0,20)", "c: [] [8] @29.999 [10,30)")
		j.Run()
	})
}

func TestGroupingNothingGivesNothing(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		j.ExpectEmpty(beam.DropValue(j.S, beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, steps.Keyed(j.S, 2, steps.Numbers(j.S, 0))))))
		j.Run()
	})
}

func swap(k beam.X, v beam.Y) (beam.Y, beam.X) { return v, k }

func TestChainedGroupByKeysEmitEachGroupOnce(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		j.Opts.MaxBundleSize, j.Opts.CommitInterval = 2, time.Millisecond
		in := events(j.S, event{"a", 1, 1}, event{"a", 2, 2}, event{"b", 3, 3}, event{"c", 4, 4}, event{"d", 3, 15}, event{"a", 3, 25})
		sums := beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, steps.Fixed(j.S, 10*time.Second, in)))
		keysBySum := beam.GroupByKey(j.S, steps.Fixed(j.S, 20*time.Second, beam.ParDo(j.S, swap, sums)))
		j.ExpectTimed(keysBySum, "3: [a b d] @19.999 [0,20)", "4: [c] @19.999 [0,20)", "3: [a] @39.999 [20,40)")
		j.Run()
	})
}

type place struct {
	Country string
	Zone    int
}

type parcel struct {
	To      place
	Weights []float64
	Fragile bool
}

func toParcel(n int) (place, parcel) {
	to := place{"NL", n % 2}
	return to, parcel{To: to, Weights: []float64{float64(n) / 2}, Fragile: n == 2}
}

func TestStructsServeAsKeysAndValues(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		parcels := beam.ParDo(j.S, toParcel, steps.Numbers(j.S, 3))
		even, odd := "[{{NL 0} [0] false} {{NL 0} [1] true}]", "[{{NL 1} [0.5] false}]"
		j.Expect(beam.GroupByKey(j.S, parcels), "{NL 0}: "+even, "{NL 1}: "+odd)
		j.Expect(beam.CoGroupByKey(j.S, parcels, parcels), "{NL 0}: "+even+" "+even, "{NL 1}: "+odd+" "+odd)
		j.Run()
	})
}

package test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { declare(swap, place{}, parcel{}, toParcel) }

var visits = []event{{"a", 1, 0}, {"a", 2, 9.999}, {"a", 3, 10}, {"b", 4, 4}, {"", 5, 27}}

func TestGroupByKeyGathersEachKeyInEachWindow(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := events(j.s, visits...)
		j.expect(beam.GroupByKey(j.s, in), "a: [1 2 3]", "b: [4]", ": [5]")
		j.expectTimed(beam.GroupByKey(j.s, fixed(j.s, 10*time.Second, in)),
			"a: [1 2] @9.999 [0,10)", "a: [3] @19.999 [10,20)", "b: [4] @9.999 [0,10)", ": [5] @29.999 [20,30)")
		j.expectTimed(beam.GroupByKey(j.s, sliding(j.s, 10*time.Second, 20*time.Second, in)),
			"a: [1 2] @9.999 [-10,10)", "a: [1 2 3] @19.999 [0,20)", "a: [3] @29.999 [10,30)",
			"b: [4] @9.999 [-10,10)", "b: [4] @19.999 [0,20)", ": [5] @29.999 [10,30)", ": [5] @39.999 [20,40)")
		j.run()
	})
}

func TestCoGroupByKeyJoinsEachKeyInEachWindow(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		left := events(j.s, event{"a", 1, 1}, event{"a", 2, 11}, event{"b", 3, 1})
		right := events(j.s, event{"a", 7, 2}, event{"c", 8, 12})
		const ten = 10 * time.Second

		global := beam.CoGroupByKey(j.s, left, right)
		j.expect(global, "a: [1 2] [7]", "b: [3] []", "c: [] [8]")
		j.expect(global, "a: [1 2] [7]", "b: [3] []", "c: [] [8]")
		j.expect(beam.CoGroupByKey(j.s, right, right), "a: [7] [7]", "c: [8] [8]")
		j.expectTimed(beam.CoGroupByKey(j.s, fixed(j.s, ten, left), fixed(j.s, ten, right)),
			"a: [1] [7] @9.999 [0,10)", "a: [2] [] @19.999 [10,20)", "b: [3] [] @9.999 [0,10)", "c: [] [8] @19.999 [10,20)")
		j.expectTimed(beam.CoGroupByKey(j.s, sliding(j.s, ten, 2*ten, left), sliding(j.s, ten, 2*ten, right)),
			"a: [1] [7] @9.999 [-10,10)", "a: [1 2] [7] @19.999 [0,20)", "a: [2] [] @29.999 [10,30)",
			"b: [3] [] @9.999 [-10,10)", "b: [3] [] @19.999 [0,20)", "c: [] [8] @19.999 [0,20)", "c: [] [8] @29.999 [10,30)")
		j.run()
	})
}

func TestGroupingNothingGivesNothing(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		j.expectEmpty(beam.DropValue(j.s, beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, keyed(j.s, 2, numbers(j.s, 0))))))
		j.run()
	})
}

func swap(k beam.X, v beam.Y) (beam.Y, beam.X) { return v, k }

func TestChainedGroupByKeysEmitEachGroupOnce(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		j.opts.MaxBundleSize, j.opts.CommitInterval = 2, time.Millisecond
		in := events(j.s, event{"a", 1, 1}, event{"a", 2, 2}, event{"b", 3, 3}, event{"c", 4, 4}, event{"d", 3, 15}, event{"a", 3, 25})
		sums := beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, fixed(j.s, 10*time.Second, in)))
		keysBySum := beam.GroupByKey(j.s, fixed(j.s, 20*time.Second, beam.ParDo(j.s, swap, sums)))
		j.expectTimed(keysBySum, "3: [a b d] @19.999 [0,20)", "4: [c] @19.999 [0,20)", "3: [a] @39.999 [20,40)")
		j.run()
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
	eachParallelism(t, func(_ *testing.T, j *job) {
		parcels := beam.ParDo(j.s, toParcel, numbers(j.s, 3))
		even, odd := "[{{NL 0} [0] false} {{NL 0} [1] true}]", "[{{NL 1} [0.5] false}]"
		j.expect(beam.GroupByKey(j.s, parcels), "{NL 0}: "+even, "{NL 1}: "+odd)
		j.expect(beam.CoGroupByKey(j.s, parcels, parcels), "{NL 0}: "+even+" "+even, "{NL 1}: "+odd+" "+odd)
		j.run()
	})
}

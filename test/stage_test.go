package test

import (
	"context"
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { declare(byParity, negate, batcher{}) }

func TestEachImpulseFiresOnce(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		j.expect(beam.Impulse(j.s), "[]")
		j.expect(beam.Impulse(j.s), "[]")
		j.run()
	})
}

func TestAPipelineWithoutStepsIsRefused(t *testing.T) {
	newJob(t, 1).fails("empty")
}

func byParity(n int, even func(int), odd func(string), _ func(int)) {
	if n%2 == 0 {
		even(n)
	} else {
		odd(fmt.Sprint("odd", n))
	}
}

func negate(n int) int { return -n }

func TestEachOutputOfAStageReachesItsOwnConsumers(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		even, odd, none := beam.ParDo3(j.s, byParity, numbers(j.s, 6))
		j.expect(even, "0", "2", "4")
		j.expect(beam.Reshuffle(j.s, even), "0", "2", "4")
		j.expect(beam.Reshuffle(j.s, beam.ParDo(j.s, negate, even)), "0", "-2", "-4")
		j.expect(beam.Reshuffle(j.s, odd), "odd1", "odd3", "odd5")
		j.expectEmpty(none)
		j.run()
	})
}

// batcher holds its input back until the bundle ends.
type batcher struct{ held []int }

func (f *batcher) StartBundle(func(int))             { f.held = nil }
func (f *batcher) ProcessElement(n int, _ func(int)) { f.held = append(f.held, n) }

func (f *batcher) FinishBundle(ctx context.Context, emit func(int)) {
	beam.NewDistribution("bundles", "size").Update(ctx, int64(len(f.held)))
	for _, n := range f.held {
		emit(n)
	}
}

func TestBundlesAreNeitherEmptyNorOverTheLimitAndTheirLastOutputIsKept(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		j.opts.MaxBundleSize = 7
		batched := beam.ParDo(j.s, &batcher{}, numbers(j.s, 200))
		j.expectAll(beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, keyed(j.s, 3, batched))), sumsByRemainder(200, 3))

		sizes := j.run().Metrics().AllMetrics().Distributions()
		if len(sizes) != 1 {
			t.Fatalf("got the distributions %v, want one", sizes)
		}
		if got := sizes[0].Committed; got.Min < 1 || got.Max != 7 || got.Sum != 200 {
			t.Errorf("bundle sizes are %+v, want 200 elements in bundles of 1 to 7", got)
		}
	})
}

package model

import (
	"context"
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(byParity, negate, batcher{}) }

func TestEachImpulseFiresOnce(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		j.Expect(beam.Impulse(j.S), "[]")
		j.Expect(beam.Impulse(j.S), "[]")
		j.Run()
	})
}

func TestAPipelineWithoutStepsIsRefused(t *testing.T) {
	harness.NewJob(t, 1).Fails("empty")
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
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		even, odd, none := beam.ParDo3(j.S, byParity, steps.Numbers(j.S, 6))
		j.Expect(even, "0", "2", "4")
		j.Expect(beam.Reshuffle(j.S, even), "0", "2", "4")
		j.Expect(beam.Reshuffle(j.S, beam.ParDo(j.S, negate, even)), "0", "-2", "-4")
		j.Expect(beam.Reshuffle(j.S, odd), "odd1", "odd3", "odd5")
		j.ExpectEmpty(none)
		j.Run()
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
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		j.Opts.MaxBundleSize = 7
		batched := beam.ParDo(j.S, &batcher{}, steps.Numbers(j.S, 200))
		j.ExpectAll(beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, steps.Keyed(j.S, 3, batched))), steps.SumsByRemainder(200, 3))

		sizes := j.Run().Metrics().AllMetrics().Distributions()
		if len(sizes) != 1 {
			t.Fatalf("got the distributions %v, want one", sizes)
		}
		if got := sizes[0].Committed; got.Min < 1 || got.Max != 7 || got.Sum != 200 {
			t.Errorf("bundle sizes are %+v, want 200 elements in bundles of 1 to 7", got)
		}
	})
}

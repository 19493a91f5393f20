package model

import (
	"context"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/top"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(tally{}, countingSum{}, less) }

type tally struct {
	Sum int
	// added is lost in a shuffle, like any unexported field.
	added bool
}

// countingSum counts the calls that the runner makes.
type countingSum struct{}

func (*countingSum) CreateAccumulator() tally { return tally{} }

func (*countingSum) AddInput(ctx context.Context, a tally, v int) tally {
	beam.NewCounter("combiner", "adds").Inc(ctx, 1)
	return tally{Sum: a.Sum + v, added: true}
}

func (*countingSum) MergeAccumulators(ctx context.Context, a, b tally) tally {
	beam.NewCounter("combiner", "merges").Inc(ctx, 1)
	return tally{Sum: a.Sum + b.Sum}
}

func (*countingSum) ExtractOutput(ctx context.Context, a tally) int {
	if !a.added {
		beam.NewCounter("combiner", "shuffled").Inc(ctx, 1)
	}
	return a.Sum
}

// A combiner that is not lifted adds all values to one accumulator, after the shuffle.
func TestCombinersAreLiftedSoThatAccumulatorsAreShuffled(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		const n = 20_000
		j.Opts.MaxBundleSize = 1000
		j.ExpectAll(beam.CombinePerKey(j.S, &countingSum{}, steps.Keyed(j.S, 3, steps.Numbers(j.S, n))), steps.SumsByRemainder(n, 3))
		calls := harness.Counters(j.Run(), "combiner")
		if calls["adds"] != n || calls["shuffled"] != 3 || calls["merges"] > n/20 {
			t.Errorf("the combiner had the calls %v; want %d adds, 3 shuffled accumulators, and at most a merge for each key of each bundle", calls, n)
		}
	})
}

// sketch is an accumulator that is thousands of times the size of an input.
type sketch struct{ OnEncode steps.Hook }

const sketchSize = 16 << 10

func encodeSketch(s sketch) []byte {
	s.OnEncode.Call(context.Background(), -1)
	return make([]byte, sketchSize)
}

func decodeSketch([]byte) sketch { return sketch{} }

// sketching tells its hook of each accumulator that it fills, with 1, and that is sent on, with -1.
type sketching struct{ Held steps.Hook }

func (*sketching) CreateAccumulator() sketch { return sketch{} }

func (f *sketching) AddInput(ctx context.Context, _ sketch, _ int) sketch {
	f.Held.Call(ctx, 1)
	return sketch{f.Held}
}

func (*sketching) MergeAccumulators(a, _ sketch) sketch { return a }
func (*sketching) ExtractOutput(sketch) int             { return 1 }

func init() {
	steps.Declare(sketching{})
	beam.RegisterCoder(reflect.TypeFor[sketch](), encodeSketch, decodeSketch)
}

func TestALiftedCombinerHoldsNoMoreThanAnEpochTakes(t *testing.T) {
	const keys, epochBudget = 3000, 20 << 20
	j := harness.NewJob(t, 1)
	j.Opts.MaxBundleSize = 100
	var held, most int
	count := j.Hook(func(_ context.Context, change any) {
		held += change.(int)
		most = max(most, held)
	})
	ones := beam.CombinePerKey(j.S, &sketching{count}, steps.Keyed(j.S, keys, steps.Numbers(j.S, keys)))
	j.Expect(beam.Combine(j.S, steps.Add, beam.DropKey(j.S, ones)), strconv.Itoa(keys))
	j.Run()
	if most <= j.Opts.MaxBundleSize || most*sketchSize > epochBudget {
		t.Errorf("the combiner held up to %d accumulators, want more than a bundle's and at most %d", most, epochBudget/sketchSize)
	}
}

func TestCombinersKeepWindowsApart(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := events(j.S, visits...)
		j.ExpectTimed(beam.CombinePerKey(j.S, steps.Add, steps.Fixed(j.S, 10*time.Second, in)),
			"a: 3 @9.999 [0,10)", "a: 3 @19.999 [10,20)", "b: 4 @9.999 [0,10)", ": 5 @29.999 [20,30)")
		j.ExpectTimed(beam.Combine(j.S, steps.Add, beam.DropKey(j.S, sliding(j.S, 10*time.Second, 20*time.Second, in))),
			"7 @9.999 [-10,10)", "10 @19.999 [0,20)", "8 @29.999 [10,30)", "5 @39.999 [20,40)")
		j.Run()
	})
}

func less(a, b int) bool { return a < b }

func TestBeamsOwnCombinersWork(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		ints := steps.Numbers(j.S, 100)
		j.Expect(stats.Mean(j.S, ints), "49.5")
		j.Expect(stats.CountElms(j.S, ints), "100")
		j.Expect(top.Largest(j.S, ints, 3, less), "[99 98 97]")
		j.Expect(stats.Count(j.S, beam.DropValue(j.S, beam.ParDo(j.S, toParcel, ints))), "{NL 0}: 50", "{NL 1}: 50")
		j.Run()
	})
}

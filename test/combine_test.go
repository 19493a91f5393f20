package test

import (
	"context"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/top"
)

func init() { declare(tally{}, countingSum{}, less) }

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
	eachParallelism(t, func(t *testing.T, j *job) {
		const n = 20_000
		j.opts.MaxBundleSize = 1000
		j.expectAll(beam.CombinePerKey(j.s, &countingSum{}, keyed(j.s, 3, numbers(j.s, n))), sumsByRemainder(n, 3))
		calls := counters(j.run(), "combiner")
		if calls["adds"] != n || calls["shuffled"] != 3 || calls["merges"] > n/20 {
			t.Errorf("the combiner had the calls %v; want %d adds, 3 shuffled accumulators, and at most a merge for each key of each bundle", calls, n)
		}
	})
}

// sketch is an accumulator that is thousands of times the size of an input.
type sketch struct{ OnEncode hook }

const sketchSize = 16 << 10

func encodeSketch(s sketch) []byte {
	s.OnEncode.call(context.Background(), -1)
	return make([]byte, sketchSize)
}

func decodeSketch([]byte) sketch { return sketch{} }

// sketching tells its hook of each accumulator that it fills, with 1, and that is sent on, with -1.
type sketching struct{ Held hook }

func (*sketching) CreateAccumulator() sketch { return sketch{} }

func (f *sketching) AddInput(ctx context.Context, _ sketch, _ int) sketch {
	f.Held.call(ctx, 1)
	return sketch{f.Held}
}

func (*sketching) MergeAccumulators(a, _ sketch) sketch { return a }
func (*sketching) ExtractOutput(sketch) int             { return 1 }

func init() {
	declare(sketching{})
	beam.RegisterCoder(reflect.TypeFor[sketch](), encodeSketch, decodeSketch)
}

func TestALiftedCombinerHoldsNoMoreThanAnEpochTakes(t *testing.T) {
	const keys, epochBudget = 3000, 20 << 20
	j := newJob(t, 1)
	j.opts.MaxBundleSize = 100
	var held, most int
	count := j.hook(func(_ context.Context, change any) {
		held += change.(int)
		most = max(most, held)
	})
	ones := beam.CombinePerKey(j.s, &sketching{count}, keyed(j.s, keys, numbers(j.s, keys)))
	j.expect(beam.Combine(j.s, add, beam.DropKey(j.s, ones)), strconv.Itoa(keys))
	j.run()
	if most <= j.opts.MaxBundleSize || most*sketchSize > epochBudget {
		t.Errorf("the combiner held up to %d accumulators, want more than a bundle's and at most %d", most, epochBudget/sketchSize)
	}
}

func TestCombinersKeepWindowsApart(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := events(j.s, visits...)
		j.expectTimed(beam.CombinePerKey(j.s, add, fixed(j.s, 10*time.Second, in)),
			"a: 3 @9.999 [0,10)", "a: 3 @19.999 [10,20)", "b: 4 @9.999 [0,10)", ": 5 @29.999 [20,30)")
		j.expectTimed(beam.Combine(j.s, add, beam.DropKey(j.s, sliding(j.s, 10*time.Second, 20*time.Second, in))),
			"7 @9.999 [-10,10)", "10 @19.999 [0,20)", "8 @29.999 [10,30)", "5 @39.999 [20,40)")
		j.run()
	})
}

func less(a, b int) bool { return a < b }

func TestBeamsOwnCombinersWork(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		ints := numbers(j.s, 100)
		j.expect(stats.Mean(j.s, ints), "49.5")
		j.expect(stats.CountElms(j.s, ints), "100")
		j.expect(top.Largest(j.s, ints, 3, less), "[99 98 97]")
		j.expect(stats.Count(j.s, beam.DropValue(j.s, beam.ParDo(j.s, toParcel, ints))), "{NL 0}: 50", "{NL 1}: 50")
		j.run()
	})
}

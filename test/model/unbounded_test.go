package model

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/periodic"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(scaledSequence{}, observedSequence{}, neverYields{}) }

// observedSequence has its watermark at its last element.
type observedSequence struct{ steps.Sequence }

func (*observedSequence) CreateWatermarkEstimator() *sdf.TimestampObservingWatermarkEstimator {
	return &sdf.TimestampObservingWatermarkEstimator{State: time.UnixMilli(0)}
}

func (f *observedSequence) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, _ []byte, emit func(beam.EventTime, int)) sdf.ProcessContinuation {
	return f.EmitNext(ctx, rt, emit)
}

func TestAWatermarkEstimatorClosesWindowsWhileItsSourceRuns(t *testing.T) {
	for name, source := range map[string]func(steps.Sequence) any{
		"manual":              func(d steps.Sequence) any { return &steps.SequenceFn{Sequence: d} },
		"timestamp observing": func(d steps.Sequence) any { return &observedSequence{d} },
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
				d, limit := j.SequenceSource(30)
				limit.Store(13)
				sums := beam.Combine(j.S, steps.Add, steps.TenSeconds(j.S, beam.ParDo(j.S, source(d), beam.Impulse(j.S))))
				// The source goes no further until its first window has closed.
				j.ExpectTimed(j.Tap(sums, func(context.Context, any) { limit.Store(30) }), "45 @9.999 [0,10)", "145 @19.999 [10,20)", "245 @29.999 [20,30)")
				j.RequireDrops(j.Run(), 0, 0)
			})
		})
	}
}

func TestBeamsPeriodicImpulseTicksAndEnds(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		j.ExpectTimed(periodic.Impulse(j.S, time.Unix(0, 0), time.Unix(3, 0), time.Second, true), "[] @0 [0,1)", "[] @1 [1,2)", "[] @2 [2,3)")
		j.Run()
	})
}

// neverYields is an unbounded source that never checkpoints by itself.
type neverYields struct {
	steps.Offsets
	Silent           bool
	OnStart, OnClaim steps.Hook
}

func (f *neverYields) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, _ []byte, emit func(int)) sdf.ProcessContinuation {
	start := rt.GetRestriction().(offsetrange.Restriction).Start
	f.OnStart.Call(ctx, start)
	for i := start; rt.TryClaim(i); i++ {
		beam.NewCounter("neverYields", "claims").Inc(ctx, 1)
		if !f.Silent {
			emit(int(i))
		}
		f.OnClaim.Call(ctx, i)
	}
	return sdf.StopProcessing()
}

func TestASourceThatNeverYieldsIsSplitForCommitsAndForAStop(t *testing.T) {
	for name, silent := range map[string]bool{"emitting": false, "silent": true} {
		t.Run(name, func(t *testing.T) {
			harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
				// Until it hurries, the source would take longer than harness.HangLimit.
				const n = 20_000
				var hurry atomic.Bool
				starts := j.Trace()
				ints := beam.ParDo(j.S, &neverYields{steps.Offsets{N: n, Splits: 1}, silent, j.Hook(starts.Record), j.Hook(func(context.Context, any) {
					if !hurry.Load() {
						time.Sleep(10 * time.Millisecond)
					}
				})}, beam.Impulse(j.S))
				var arrived atomic.Int64
				beam.ParDo(j.S, steps.Measure, j.Tap(beam.Reshuffle(j.S, ints), func(context.Context, any) { arrived.Add(1) }))

				stop := j.Stream()
				harness.Eventually(t, "a split", func() bool { return len(starts.Texts()) > 1 && (silent || arrived.Load() > 0) })
				claims := harness.Counters(stop(), "neverYields")["claims"]
				before := len(starts.Texts())
				hurry.Store(true)
				res := j.Run()

				if resumed := starts.Texts()[before:]; claims == 0 || slices.Index(resumed, strconv.FormatInt(claims, 10)) != 0 {
					t.Errorf("%d claims were committed at the stop, and the restart went on at %v", claims, resumed)
				}
				if claims := harness.Counters(res, "neverYields")["claims"]; claims != n {
					t.Errorf("%d claims, want %d", claims, n)
				}
				if got := harness.Counters(res, "shop"); !silent && (got["seen"] != n || got["owed"] != -n*(n-1)/2) {
					t.Errorf("the counters downstream are %v, want each of %d elements once", got, n)
				}
			})
		})
	}
}

func TestUnboundedRestrictionsAreSpreadOverTheSlots(t *testing.T) {
	j := harness.NewJob(t, 4)
	var started atomic.Int32
	meet := j.Hook(func(context.Context, any) {
		started.Add(1)
		harness.Eventually(t, "every slot to hold a restriction", func() bool { return started.Load() >= 4 })
	})
	j.ExpectAll(beam.ParDo(j.S, &neverYields{Offsets: steps.Offsets{N: 8, Splits: 4}, OnClaim: meet}, beam.Impulse(j.S)), steps.NumberTexts(8))
	j.Run()
}

// scaledSequence multiplies by its side input, and has its watermark at the wall clock.
type scaledSequence struct{ steps.Sequence }

func (*scaledSequence) CreateWatermarkEstimator() *sdf.WallTimeWatermarkEstimator {
	return &sdf.WallTimeWatermarkEstimator{}
}

func (f *scaledSequence) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, _ []byte, factor int, emit func(beam.EventTime, int)) sdf.ProcessContinuation {
	return f.EmitNext(ctx, rt, func(at beam.EventTime, n int) { emit(at, n*factor) })
}

func TestAWallTimeEstimatorClosesPastWindowsAndASourceReadsItsSideInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		d, limit := j.SequenceSource(7)
		limit.Store(4)
		ints := beam.ParDo(j.S, &scaledSequence{d}, beam.Impulse(j.S), steps.Side(beam.Create(j.S, 10)))
		j.Expect(j.Tap(beam.Combine(j.S, steps.Add, steps.TenSeconds(j.S, ints)), func(context.Context, any) { limit.Store(7) }), "60")
		j.RequireDrops(j.Run(), 3, 0)
	})
}

func TestACheckpointingSourceResumesInEachWindowOfItsElement(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		d, _ := j.SequenceSource(8)
		start := sliding(j.S, 10*time.Second, 20*time.Second, j.TestStream(script.Elements(0, []byte{})))
		j.ExpectTimed(beam.Combine(j.S, steps.Add, beam.ParDo(j.S, &steps.SequenceFn{Sequence: d}, start)), "28 @9.999 [-10,10)", "28 @19.999 [0,20)")
		j.Run()
	})
}

package test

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
)

func init() { declare(scaledDrip{}, observedDrip{}, relentless{}) }

// observedDrip has its watermark at its last element.
type observedDrip struct{ Drip }

func (*observedDrip) CreateWatermarkEstimator() *sdf.TimestampObservingWatermarkEstimator {
	return &sdf.TimestampObservingWatermarkEstimator{State: time.UnixMilli(0)}
}

func (f *observedDrip) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, _ []byte, emit func(beam.EventTime, int)) sdf.ProcessContinuation {
	return f.some(ctx, rt, emit)
}

func TestAWatermarkEstimatorClosesWindowsWhileItsSourceRuns(t *testing.T) {
	for name, source := range map[string]func(Drip) any{
		"manual":              func(d Drip) any { return &dripFn{d} },
		"timestamp observing": func(d Drip) any { return &observedDrip{d} },
	} {
		t.Run(name, func(t *testing.T) {
			eachParallelism(t, func(t *testing.T, j *job) {
				d, flow := j.dripSource(30)
				flow.Store(13)
				sums := beam.Combine(j.s, add, tenSeconds(j.s, beam.ParDo(j.s, source(d), beam.Impulse(j.s))))
				// The source goes no further until its first window has closed.
				j.expectTimed(j.tap(sums, func(context.Context, any) { flow.Store(30) }), "45 @9.999 [0,10)", "145 @19.999 [10,20)", "245 @29.999 [20,30)")
				j.requireDrops(j.run(), 0, 0)
			})
		})
	}
}

func TestBeamsPeriodicImpulseTicksAndEnds(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		j.expectTimed(periodic.Impulse(j.s, time.Unix(0, 0), time.Unix(3, 0), time.Second, true), "[] @0 [0,1)", "[] @1 [1,2)", "[] @2 [2,3)")
		j.run()
	})
}

// relentless is an unbounded source that never checkpoints by itself.
type relentless struct {
	Offsets
	Silent           bool
	OnStart, OnClaim hook
}

func (f *relentless) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, _ []byte, emit func(int)) sdf.ProcessContinuation {
	start := rt.GetRestriction().(offsetrange.Restriction).Start
	f.OnStart.call(ctx, start)
	for i := start; rt.TryClaim(i); i++ {
		beam.NewCounter("relentless", "claims").Inc(ctx, 1)
		if !f.Silent {
			emit(int(i))
		}
		f.OnClaim.call(ctx, i)
	}
	return sdf.StopProcessing()
}

func TestASourceThatNeverYieldsIsSplitForCommitsAndForAStop(t *testing.T) {
	for name, silent := range map[string]bool{"emitting": false, "silent": true} {
		t.Run(name, func(t *testing.T) {
			eachParallelism(t, func(t *testing.T, j *job) {
				// Until it hurries, the source would take longer than hangLimit.
				const n = 20_000
				var hurry atomic.Bool
				starts := j.trace()
				ints := beam.ParDo(j.s, &relentless{Offsets{n, 1}, silent, j.hook(starts.record), j.hook(func(context.Context, any) {
					if !hurry.Load() {
						time.Sleep(10 * time.Millisecond)
					}
				})}, beam.Impulse(j.s))
				var arrived atomic.Int64
				beam.ParDo(j.s, measure, j.tap(beam.Reshuffle(j.s, ints), func(context.Context, any) { arrived.Add(1) }))

				stop := j.stream()
				eventually(t, "a split", func() bool { return len(starts.texts()) > 1 && (silent || arrived.Load() > 0) })
				claims := counters(stop(), "relentless")["claims"]
				before := len(starts.texts())
				hurry.Store(true)
				res := j.run()

				if resumed := starts.texts()[before:]; claims == 0 || slices.Index(resumed, strconv.FormatInt(claims, 10)) != 0 {
					t.Errorf("%d claims were committed at the stop, and the restart went on at %v", claims, resumed)
				}
				if claims := counters(res, "relentless")["claims"]; claims != n {
					t.Errorf("%d claims, want %d", claims, n)
				}
				if got := counters(res, "shop"); !silent && (got["seen"] != n || got["owed"] != -n*(n-1)/2) {
					t.Errorf("the counters downstream are %v, want each of %d elements once", got, n)
				}
			})
		})
	}
}

func TestUnboundedRestrictionsAreSpreadOverTheSlots(t *testing.T) {
	j := newJob(t, 4)
	var started atomic.Int32
	meet := j.hook(func(context.Context, any) {
		started.Add(1)
		eventually(t, "every slot to hold a restriction", func() bool { return started.Load() >= 4 })
	})
	j.expectAll(beam.ParDo(j.s, &relentless{Offsets: Offsets{8, 4}, OnClaim: meet}, beam.Impulse(j.s)), numberTexts(8))
	j.run()
}

// scaledDrip multiplies by its side input, and has its watermark at the wall clock.
type scaledDrip struct{ Drip }

func (*scaledDrip) CreateWatermarkEstimator() *sdf.WallTimeWatermarkEstimator {
	return &sdf.WallTimeWatermarkEstimator{}
}

func (f *scaledDrip) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, _ []byte, factor int, emit func(beam.EventTime, int)) sdf.ProcessContinuation {
	return f.some(ctx, rt, func(at beam.EventTime, n int) { emit(at, n*factor) })
}

func TestAWallTimeEstimatorClosesPastWindowsAndASourceReadsItsSideInput(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		d, flow := j.dripSource(7)
		flow.Store(4)
		ints := beam.ParDo(j.s, &scaledDrip{d}, beam.Impulse(j.s), side(beam.Create(j.s, 10)))
		j.expect(j.tap(beam.Combine(j.s, add, tenSeconds(j.s, ints)), func(context.Context, any) { flow.Store(7) }), "60")
		j.requireDrops(j.run(), 3, 0)
	})
}

func TestACheckpointingSourceResumesInEachWindowOfItsElement(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		d, _ := j.dripSource(8)
		start := sliding(j.s, 10*time.Second, 20*time.Second, j.testStream(elements(0, []byte{})))
		j.expectTimed(beam.Combine(j.s, add, beam.ParDo(j.s, &dripFn{d}, start)), "28 @9.999 [-10,10)", "28 @19.999 [0,20)")
		j.run()
	})
}

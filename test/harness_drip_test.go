package test

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

func init() { declare(dripFn{}) }

// drip is an unbounded source of the ints below n, each at its own second, with
// the watermark at the next. It emits only those below flow, which starts at n.
func (j *job) drip(n int) (ints beam.PCollection, flow *atomic.Int64) {
	source, flow := j.dripSource(n)
	return beam.ParDo(j.s, &dripFn{source}, beam.Impulse(j.s)), flow
}

func (j *job) dripSource(n int) (_ Drip, flow *atomic.Int64) {
	flow = new(atomic.Int64)
	flow.Store(int64(n))
	return Drip{Offsets{N: int64(n), Splits: 1}, j.hook(func(_ context.Context, limit any) { *limit.(*int64) = flow.Load() })}, flow
}

// Offsets gives a splittable DoFn over an Impulse the restriction from 0 up to N.
type Offsets struct{ N, Splits int64 }

func (o *Offsets) CreateInitialRestriction([]byte) offsetrange.Restriction {
	return offsetrange.Restriction{End: o.N}
}

func (o *Offsets) SplitRestriction(_ []byte, r offsetrange.Restriction) []offsetrange.Restriction {
	return r.EvenSplits(o.Splits)
}

func (*Offsets) RestrictionSize(_ []byte, r offsetrange.Restriction) float64 { return r.Size() }

func (*Offsets) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

// Drip is a source without its watermark estimator. It checkpoints after every five elements.
type Drip struct {
	Offsets
	Flow hook
}

func (d *Drip) some(ctx context.Context, rt *sdf.LockRTracker, emit func(beam.EventTime, int)) sdf.ProcessContinuation {
	var limit int64
	d.Flow.call(ctx, &limit)
	start := rt.GetRestriction().(offsetrange.Restriction).Start
	for i := start; i == d.N || i < min(limit, start+5); i++ {
		if !rt.TryClaim(i) {
			return sdf.StopProcessing()
		}
		beam.NewGauge("drip", "position").Set(ctx, i)
		emit(beam.EventTime(i*1000), int(i))
	}
	return sdf.ResumeProcessingIn(5 * time.Millisecond)
}

type dripFn struct{ Drip }

func (*dripFn) InitialWatermarkEstimatorState(beam.EventTime, offsetrange.Restriction, []byte) int64 {
	return 0
}

func (*dripFn) CreateWatermarkEstimator(millis int64) *sdf.ManualWatermarkEstimator {
	return &sdf.ManualWatermarkEstimator{State: time.UnixMilli(millis)}
}

func (*dripFn) WatermarkEstimatorState(e *sdf.ManualWatermarkEstimator) int64 {
	return e.State.UnixMilli()
}

func (f *dripFn) ProcessElement(ctx context.Context, e *sdf.ManualWatermarkEstimator, rt *sdf.LockRTracker, _ []byte, emit func(beam.EventTime, int)) sdf.ProcessContinuation {
	return f.some(ctx, rt, func(at beam.EventTime, n int) {
		emit(at, n)
		e.UpdateWatermark(at.ToTime().Add(time.Second))
	})
}

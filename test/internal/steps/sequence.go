package steps

import (
	"context"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

func init() { Declare(SequenceFn{}) }

// Offsets gives a splittable DoFn over an Impulse the restriction from 0 up to N.
type Offsets struct{ N, Splits int64 }

// CreateInitialRestriction covers the offsets below N.
func (o *Offsets) CreateInitialRestriction([]byte) offsetrange.Restriction {
	return offsetrange.Restriction{End: o.N}
}

// SplitRestriction makes Splits even parts.
func (o *Offsets) SplitRestriction(_ []byte, r offsetrange.Restriction) []offsetrange.Restriction {
	return r.EvenSplits(o.Splits)
}

// RestrictionSize is the number of offsets.
func (*Offsets) RestrictionSize(_ []byte, r offsetrange.Restriction) float64 { return r.Size() }

// CreateTracker returns a tracker that may be split.
func (*Offsets) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

// Sequence is an unbounded source of the ints below N, each at its own second, but
// for its watermark estimator. Limit is shown an *int64 to set: the source waits there.
type Sequence struct {
	Offsets
	Limit Hook
}

// EmitNext emits up to five ints, and then checkpoints.
func (d *Sequence) EmitNext(ctx context.Context, rt *sdf.LockRTracker, emit func(beam.EventTime, int)) sdf.ProcessContinuation {
	var limit int64
	d.Limit.Call(ctx, &limit)
	start := rt.GetRestriction().(offsetrange.Restriction).Start
	for i := start; i == d.N || i < min(limit, start+5); i++ {
		if !rt.TryClaim(i) {
			return sdf.StopProcessing()
		}
		beam.NewGauge("sequence", "position").Set(ctx, i)
		emit(beam.EventTime(i*1000), int(i))
	}
	return sdf.ResumeProcessingIn(5 * time.Millisecond)
}

// SequenceFn is a Sequence whose watermark is at its next element.
type SequenceFn struct{ Sequence }

// InitialWatermarkEstimatorState starts the watermark at 0.
func (*SequenceFn) InitialWatermarkEstimatorState(beam.EventTime, offsetrange.Restriction, []byte) int64 {
	return 0
}

// CreateWatermarkEstimator restores the watermark.
func (*SequenceFn) CreateWatermarkEstimator(millis int64) *sdf.ManualWatermarkEstimator {
	return &sdf.ManualWatermarkEstimator{State: time.UnixMilli(millis)}
}

// WatermarkEstimatorState saves the watermark.
func (*SequenceFn) WatermarkEstimatorState(e *sdf.ManualWatermarkEstimator) int64 {
	return e.State.UnixMilli()
}

// ProcessElement moves the watermark after each element.
func (f *SequenceFn) ProcessElement(ctx context.Context, e *sdf.ManualWatermarkEstimator, rt *sdf.LockRTracker, _ []byte, emit func(beam.EventTime, int)) sdf.ProcessContinuation {
	return f.EmitNext(ctx, rt, func(at beam.EventTime, n int) {
		emit(at, n)
		e.UpdateWatermark(at.ToTime().Add(time.Second))
	})
}

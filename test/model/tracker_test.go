package model

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(brittleSource{}, brittleTracker{}, brittleEstimator{}) }

// brittleSource has an endless restriction. Its tracker and its estimator tell OnCall of
// each method that is called once it has claimed something.
type brittleSource struct {
	OnCall steps.Hook
	// Splits says what makes the runner split it: "emitting", "silence" or "resuming".
	Splits string

	claimed atomic.Bool
}

func (f *brittleSource) called(method string) {
	if f.claimed.Load() {
		f.OnCall.Call(context.Background(), method)
	}
}

func (*brittleSource) CreateInitialRestriction(int) offsetrange.Restriction {
	return offsetrange.Restriction{End: 1 << 62}
}

func (*brittleSource) SplitRestriction(_ int, r offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{r}
}

func (f *brittleSource) RestrictionSize(int, offsetrange.Restriction) float64 {
	f.called("RestrictionSize")
	return 1
}

func (f *brittleSource) CreateTracker(r offsetrange.Restriction) *brittleTracker {
	return &brittleTracker{sdf.NewLockRTracker(offsetrange.NewTracker(r)), f}
}

func (f *brittleSource) CreateWatermarkEstimator() *brittleEstimator { return &brittleEstimator{f} }

func (f *brittleSource) ProcessElement(ctx context.Context, rt *brittleTracker, _ int, emit func(int)) sdf.ProcessContinuation {
	for i := rt.GetRestriction().(offsetrange.Restriction).Start; rt.TryClaim(i); i++ {
		f.claimed.Store(true)
		switch f.Splits {
		case "resuming":
			return sdf.ResumeProcessingIn(0)
		case "silence":
			<-ctx.Done()
			return sdf.StopProcessing()
		}
		emit(0)
	}
	return sdf.StopProcessing()
}

type brittleTracker struct {
	*sdf.LockRTracker
	source *brittleSource
}

func (t *brittleTracker) TrySplit(fraction float64) (_, _ any, _ error) {
	t.source.called("TrySplit")
	return t.LockRTracker.TrySplit(fraction)
}

func (t *brittleTracker) GetProgress() (_, _ float64) {
	t.source.called("GetProgress")
	return t.LockRTracker.GetProgress()
}

func (t *brittleTracker) IsDone() bool {
	t.source.called("IsDone")
	return t.LockRTracker.IsDone()
}

func (t *brittleTracker) GetError() error {
	t.source.called("GetError")
	return t.LockRTracker.GetError()
}

type brittleEstimator struct{ source *brittleSource }

func (e *brittleEstimator) CurrentWatermark() time.Time {
	e.source.called("CurrentWatermark")
	return time.Unix(0, 0)
}

// A silent DoFn is split from another goroutine than its own.
func TestAFaultInATrackerOrAnEstimatorEndsTheJobWithItsStep(t *testing.T) {
	for _, c := range []struct{ splits, method, by string }{
		{"silence", "TrySplit", "panic"}, {"silence", "TrySplit", "Goexit"}, {"silence", "GetProgress", "panic"}, {"silence", "CurrentWatermark", "panic"},
		{"emitting", "TrySplit", "panic"}, {"emitting", "TrySplit", "Goexit"}, {"emitting", "IsDone", "panic"}, {"emitting", "GetError", "panic"},
		{"emitting", "RestrictionSize", "panic"}, {"resuming", "TrySplit", "panic"}, {"resuming", "CurrentWatermark", "panic"},
	} {
		t.Run(c.splits+"/"+c.method+"/"+c.by, func(t *testing.T) {
			j := harness.NewJob(t, 1)
			var faulted atomic.Bool
			source := &brittleSource{Splits: c.splits}
			source.OnCall = j.Hook(func(_ context.Context, method any) {
				if method == c.method && !faulted.Swap(true) {
					_ = (&steps.Faulty{By: c.by}).FailIn("")
				}
			})
			ints := beam.ParDo(j.S.Scope("Guilty"), source, steps.Numbers(j.S, 1))
			beam.Reshuffle(j.S, beam.ParDo(j.S.Scope("Innocent"), negate, ints))
			requireBlame(t, j.Fails(faults[c.by], "."+c.method+"("), "Guilty")
		})
	}
}

func TestAFinalizerThatEndsItsGoroutineEndsTheJobWithItsStep(t *testing.T) {
	j := harness.NewJob(t, 1)
	quit := j.Hook(func(context.Context, any) { _ = (&steps.Faulty{By: "Goexit"}).FailIn("") })
	beam.ParDo(j.S.Scope("Guilty"), &steps.Acknowledge{OnFinalize: quit}, beam.ParDo(j.S.Scope("Innocent"), negate, steps.Numbers(j.S, 3)))
	requireBlame(t, j.Fails("runtime.Goexit"), "Guilty")
}

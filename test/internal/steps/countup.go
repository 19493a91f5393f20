package steps

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

func init() { Declare(CountUp{}) }

// CountUp emits the ints below its input, each with Padding bytes. OnStart gets the start of each restriction.
type CountUp struct {
	Splits  int64
	Padding int
	OnStart Hook
}

// CreateInitialRestriction covers the ints below n.
func (*CountUp) CreateInitialRestriction(n int) offsetrange.Restriction {
	return offsetrange.Restriction{End: int64(n)}
}

// SplitRestriction makes Splits even parts.
func (f *CountUp) SplitRestriction(_ int, r offsetrange.Restriction) []offsetrange.Restriction {
	return r.EvenSplits(f.Splits)
}

// RestrictionSize is the number of ints.
func (*CountUp) RestrictionSize(_ int, r offsetrange.Restriction) float64 { return r.Size() }

// CreateTracker returns a tracker that may be split.
func (*CountUp) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

// ProcessElement counts its claims in the namespace "countUp".
func (f *CountUp) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, _ int, emit func(int, []byte)) {
	start, padding := rt.GetRestriction().(offsetrange.Restriction).Start, make([]byte, f.Padding)
	f.OnStart.Call(ctx, start)
	for i := start; rt.TryClaim(i); i++ {
		beam.NewCounter("countUp", "claims").Inc(ctx, 1)
		emit(int(i), padding)
	}
}

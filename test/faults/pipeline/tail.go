package pipeline

import (
	"errors"
	"io"
	"math"
	"os"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

// LineSize is the length of every line of a tailed file, with its padding and its newline.
const LineSize = 64

// tailFn is an unbounded splittable source: it follows a growing file of events in time order.
// A line with no amount is no event. It moves the watermark, and makes the source rest until its alarm.
type tailFn struct{}

func (*tailFn) CreateInitialRestriction(string) offsetrange.Restriction {
	return offsetrange.Restriction{End: math.MaxInt32}
}

func (*tailFn) SplitRestriction(_ string, r offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{r}
}

func (*tailFn) RestrictionSize(_ string, r offsetrange.Restriction) float64 { return r.Size() }

func (*tailFn) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

func (*tailFn) InitialWatermarkEstimatorState(beam.EventTime, offsetrange.Restriction, string) int64 {
	return 0
}

func (*tailFn) CreateWatermarkEstimator(millis int64) *sdf.ManualWatermarkEstimator {
	return &sdf.ManualWatermarkEstimator{State: time.UnixMilli(millis)}
}

func (*tailFn) WatermarkEstimatorState(e *sdf.ManualWatermarkEstimator) int64 {
	return e.State.UnixMilli()
}

func (*tailFn) ProcessElement(mark *sdf.ManualWatermarkEstimator, rt *sdf.LockRTracker, path string, emit func(beam.EventTime, event)) (sdf.ProcessContinuation, error) {
	file, err := os.Open(path)
	if err != nil {
		return sdf.StopProcessing(), err
	}
	defer file.Close()
	line := make([]byte, LineSize)
	for i := rt.GetRestriction().(offsetrange.Restriction).Start; ; i++ {
		var e event
		_, err = file.ReadAt(line, i*LineSize)
		if err == nil {
			e, err = parseEvent(string(line))
		}
		switch rest := time.Until(time.UnixMilli(e.Alarm)); {
		case errors.Is(err, io.EOF):
			return sdf.ResumeProcessingIn(100 * time.Millisecond), nil
		case err != nil || !rt.TryClaim(i):
			return sdf.StopProcessing(), err
		case e.Amount != 0:
			emit(beam.EventTime(e.At), e)
		case rest > 0:
			return sdf.ResumeProcessingIn(rest), nil
		}
		mark.UpdateWatermark(time.UnixMilli(e.At))
	}
}

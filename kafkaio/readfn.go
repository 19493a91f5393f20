package kafkaio

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/internal/kafka/spec"
)

func init() {
	// Each is called once for many records, so only the emitter needs to avoid reflection.
	beam.RegisterDoFn(&boundedReadFn{})
	beam.RegisterDoFn(&endlessReadFn{})
	beam.RegisterType(reflect.TypeFor[progress]())
	register.Emitter2[beam.EventTime, Record]()
}

// boundedReadFn reads each partition as a restriction of its own.
type boundedReadFn struct {
	Source source
}

func (fn *boundedReadFn) WeirRead() spec.Read { return fn.Source.native() }

func (fn *boundedReadFn) CreateInitialRestriction(ctx context.Context, _ []byte) (progress, error) {
	r, err := fn.Source.begin(ctx)
	return r.Progress, err
}

func (fn *boundedReadFn) SplitRestriction(_ []byte, whole progress) []progress {
	var parts []progress
	for _, part := range readingOf(whole, fn.Source.Topic).split() {
		parts = append(parts, part.Progress)
	}
	return parts
}

func (fn *boundedReadFn) RestrictionSize(_ []byte, p progress) float64 { return p.backlog() }

func (fn *boundedReadFn) CreateTracker(p progress) *tracker {
	return &tracker{left: readingOf(p, fn.Source.Topic), bounded: true}
}

func (fn *boundedReadFn) ProcessElement(ctx context.Context, t *tracker, _ []byte, emit func(beam.EventTime, Record)) error {
	return fn.Source.readToEnd(ctx, t, emit)
}

func (s *source) readToEnd(ctx context.Context, t *tracker, emit func(beam.EventTime, Record)) error {
	if t.IsDone() {
		return nil
	}
	client, err := s.Cluster.connect(ctx, briefRetries)
	if err != nil {
		return err
	}
	defer client.Close()
	return s.read(ctx, client, t, emit, func(progress) bool { return true })
}

// endlessReadFn reads the whole topic as one restriction, because whether an idle
// partition holds the watermark depends on all the others.
type endlessReadFn struct {
	Source source
	conn   keptClient
}

// checkpointInterval is how long an endless read runs before it lets the runner commit its output.
const checkpointInterval = 500 * time.Millisecond

func (fn *endlessReadFn) WeirRead() spec.Read { return fn.Source.native() }

func (fn *endlessReadFn) CreateInitialRestriction(ctx context.Context, _ []byte) (progress, error) {
	r, err := fn.Source.begin(ctx)
	return r.Progress, err
}

func (fn *endlessReadFn) SplitRestriction(_ []byte, whole progress) []progress {
	return []progress{whole}
}

func (fn *endlessReadFn) RestrictionSize(_ []byte, p progress) float64 { return p.backlog() }

func (fn *endlessReadFn) CreateTracker(p progress) *tracker {
	return &tracker{left: readingOf(p, fn.Source.Topic)}
}

// TruncateRestriction leaves nothing to read when a job is drained.
func (fn *endlessReadFn) TruncateRestriction(t *tracker, _ []byte) progress {
	return progress{Watermark: t.current().Progress.Watermark}
}

func (fn *endlessReadFn) InitialWatermarkEstimatorState(_ beam.EventTime, p progress, _ []byte) int64 {
	return p.Watermark
}

func (fn *endlessReadFn) CreateWatermarkEstimator(millis int64) *estimator {
	return newEstimator(millis)
}

func (fn *endlessReadFn) WatermarkEstimatorState(e *estimator) int64 { return e.millis.Load() }

func (fn *endlessReadFn) ProcessElement(
	ctx context.Context, e *estimator, t *tracker, _ []byte, emit func(beam.EventTime, Record),
) (sdf.ProcessContinuation, error) {
	return fn.Source.readAWhile(ctx, &fn.conn, e, t, emit)
}

func (s *source) readAWhile(ctx context.Context, kept *keptClient, e *estimator, t *tracker, emit func(beam.EventTime, Record)) (sdf.ProcessContinuation, error) {
	if t.IsDone() {
		return sdf.StopProcessing(), nil
	}
	client := kept.take()
	if client == nil {
		var err error
		if client, err = s.Cluster.connect(ctx, briefRetries); err != nil {
			return sdf.StopProcessing(), err
		}
	}
	defer kept.keep(client)
	deadline := time.Now().Add(checkpointInterval)
	return sdf.ResumeProcessingIn(0), s.read(ctx, client, t, emit, func(p progress) bool {
		e.millis.Store(p.Watermark)
		return time.Now().Before(deadline)
	})
}

func (fn *endlessReadFn) Teardown() { fn.conn.close() }

// estimator is atomic because a split reads it from another goroutine.
type estimator struct{ millis atomic.Int64 }

func newEstimator(millis int64) *estimator {
	e := new(estimator)
	e.millis.Store(millis)
	return e
}

func (e *estimator) CurrentWatermark() time.Time { return time.UnixMilli(e.millis.Load()) }

package kafkaio

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// These are the DoFns of readfn.go for many topics. Their restriction must name each partition's topic, and that of the others must not change.

func init() {
	beam.RegisterDoFn(&boundedTopicsFn{})
	beam.RegisterDoFn(&endlessTopicsFn{})
	beam.RegisterType(reflect.TypeFor[reading]())
}

type boundedTopicsFn struct {
	Source source
}

func (fn *boundedTopicsFn) WeirRead() spec.Read { return fn.Source.native() }

func (fn *boundedTopicsFn) CreateInitialRestriction(ctx context.Context, _ []byte) (reading, error) {
	return fn.Source.begin(ctx)
}

func (fn *boundedTopicsFn) SplitRestriction(_ []byte, whole reading) []reading { return whole.split() }

func (fn *boundedTopicsFn) RestrictionSize(_ []byte, r reading) float64 { return r.Progress.backlog() }

func (fn *boundedTopicsFn) CreateTracker(r reading) *tracker {
	return &tracker{left: r, bounded: true, many: true}
}

func (fn *boundedTopicsFn) ProcessElement(ctx context.Context, t *tracker, _ []byte, emit func(beam.EventTime, Record)) error {
	return fn.Source.readToEnd(ctx, t, emit)
}

type endlessTopicsFn struct {
	Source source
	conn   keptClient
}

func (fn *endlessTopicsFn) WeirRead() spec.Read { return fn.Source.native() }

func (fn *endlessTopicsFn) CreateInitialRestriction(ctx context.Context, _ []byte) (reading, error) {
	return fn.Source.begin(ctx)
}

func (fn *endlessTopicsFn) SplitRestriction(_ []byte, whole reading) []reading {
	return []reading{whole}
}

func (fn *endlessTopicsFn) RestrictionSize(_ []byte, r reading) float64 { return r.Progress.backlog() }

func (fn *endlessTopicsFn) CreateTracker(r reading) *tracker { return &tracker{left: r, many: true} }

func (fn *endlessTopicsFn) TruncateRestriction(t *tracker, _ []byte) reading {
	return reading{Progress: progress{Watermark: t.current().Progress.Watermark}}
}

func (fn *endlessTopicsFn) InitialWatermarkEstimatorState(_ beam.EventTime, r reading, _ []byte) int64 {
	return r.Progress.Watermark
}

func (fn *endlessTopicsFn) CreateWatermarkEstimator(millis int64) *estimator {
	return newEstimator(millis)
}

func (fn *endlessTopicsFn) WatermarkEstimatorState(e *estimator) int64 { return e.millis.Load() }

func (fn *endlessTopicsFn) ProcessElement(
	ctx context.Context, e *estimator, t *tracker, _ []byte, emit func(beam.EventTime, Record),
) (sdf.ProcessContinuation, error) {
	return fn.Source.readAWhile(ctx, &fn.conn, e, t, emit)
}

func (fn *endlessTopicsFn) Teardown() { fn.conn.close() }

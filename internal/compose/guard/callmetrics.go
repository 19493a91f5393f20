package guard

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
)

// callMetrics has the Beam metrics of one call. Beam keeps a step's in maps without a
// lock, so a call that may outlive its turn must not reach those of the bundle.
type callMetrics struct{ store *metrics.Store }

// withOwnMetrics returns ctx with metrics of its own, under the bundle's and the transform's ids in step.
func withOwnMetrics(ctx, step context.Context) (context.Context, callMetrics) {
	ctx = metrics.SetBundleID(withoutMetrics{ctx}, metrics.GetBundleID(step))
	ctx = metrics.SetPTransformID(ctx, metrics.GetTransformID(step))
	return ctx, callMetrics{metrics.GetStore(ctx)}
}

// withoutMetrics hides its parent's metrics, which Beam would prefer to new ones.
type withoutMetrics struct{ context.Context }

var metricsPackage = reflect.TypeFor[metrics.Store]().PkgPath()

func (c withoutMetrics) Value(key any) any {
	if t := reflect.TypeOf(key); t != nil && t.PkgPath() == metricsPackage {
		return nil
	}
	return c.Context.Value(key)
}

// addTo adds the metrics of a call that has returned to those of ctx.
func (m callMetrics) addTo(ctx context.Context) {
	_ = metrics.Extractor{ // It fails only if it is given no function.
		SumInt64: func(l metrics.Labels, v int64) { metrics.NewCounter(l.Namespace(), l.Name()).Inc(ctx, v) },
		GaugeInt64: func(l metrics.Labels, v int64, _ time.Time) {
			metrics.NewGauge(l.Namespace(), l.Name()).Set(ctx, v)
		},
		DistributionInt64: func(l metrics.Labels, count, sum, least, most int64) {
			// Beam takes only single values. These have the same count, sum and extremes as the call's.
			d := metrics.NewDistribution(l.Namespace(), l.Name())
			d.Update(ctx, least)
			if count > 1 {
				d.Update(ctx, most)
			}
			sum -= least + most
			for left := count - 2; left > 0; left-- {
				v := sum / left
				d.Update(ctx, v)
				sum -= v
			}
		},
	}.ExtractFrom(m.store)
}

// WithOwnMetrics returns a context for another goroutine. Once that is done with it, the goroutine
// of ctx calls merge to add its metrics to those of ctx.
func WithOwnMetrics(ctx context.Context) (own context.Context, merge func()) {
	own, m := withOwnMetrics(ctx, ctx)
	return own, func() { m.addTo(ctx) }
}

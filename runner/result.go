package runner

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"

	"github.com/weirstream/weir/internal/model/metric"
)

// result implements beam.PipelineResult.
type result struct {
	id      string
	metrics metric.Set
}

func (r *result) JobID() string { return r.id }

// Metrics reports every value as both attempted and committed: work that was not committed leaves no trace.
func (r *result) Metrics() metrics.Results {
	var counters []metrics.CounterResult
	var distributions []metrics.DistributionResult
	var gauges []metrics.GaugeResult
	for _, k := range r.metrics.Keys() {
		key, v := metrics.StepKey{Step: k.Step, Namespace: k.Namespace, Name: k.Name}, r.metrics[k]
		switch k.Kind {
		case metric.Counter:
			counters = append(counters, metrics.CounterResult{Key: key, Attempted: v.Sum, Committed: v.Sum})
		case metric.Distribution:
			d := metrics.DistributionValue{Count: v.Count, Sum: v.Sum, Min: v.Min, Max: v.Max}
			distributions = append(distributions, metrics.DistributionResult{Key: key, Attempted: d, Committed: d})
		case metric.Gauge:
			g := metrics.GaugeValue{Value: v.Sum, Timestamp: time.Unix(0, v.At)}
			gauges = append(gauges, metrics.GaugeResult{Key: key, Attempted: g, Committed: g})
		}
	}
	return *metrics.NewResults(counters, distributions, gauges, nil, nil)
}

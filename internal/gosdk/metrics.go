package gosdk

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"

	"github.com/weirstream/weir/internal/model/metric"
)

func extractMetrics(store *metrics.Store) (metric.Set, error) {
	set := metric.Set{}
	key := func(kind metric.Kind, l metrics.Labels) metric.Key {
		return metric.Key{Kind: kind, Step: l.Transform(), Namespace: l.Namespace(), Name: l.Name()}
	}
	return set, metrics.Extractor{
		SumInt64: func(l metrics.Labels, v int64) {
			set.Add(key(metric.Counter, l), metric.Value{Sum: v})
		},
		DistributionInt64: func(l metrics.Labels, count, sum, least, most int64) {
			set.Add(key(metric.Distribution, l), metric.Value{Count: count, Sum: sum, Min: least, Max: most})
		},
		GaugeInt64: func(l metrics.Labels, v int64, at time.Time) {
			set.Add(key(metric.Gauge, l), metric.Value{Sum: v, At: at.UnixNano()})
		},
	}.ExtractFrom(store)
}

package engine

import (
	"github.com/weirstream/weir/internal/metric"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// slotMetrics has the slot's totals. They are state like any other, and so count each element once.
type slotMetrics struct {
	totals  metric.Set
	unsaved metric.Set // only the keys matter
}

var metricPrefix = []byte{byte(wire.SpaceMetric)}

func (m *slotMetrics) load(view *state.View) (err error) {
	m.totals, m.unsaved = metric.Set{}, metric.Set{}
	view.Each(metricPrefix, wire.After(metricPrefix), func(e state.Entry) bool {
		key, value := wire.NewReader(e.Key[1:]), wire.NewReader(e.Value)
		m.totals[key.MetricKey()] = value.MetricValue()
		if key.Err() != nil || value.Err() != nil {
			err = damaged("metrics", wire.ErrTruncated)
		}
		return err == nil
	})
	return err
}

func (m *slotMetrics) save(view *state.View) {
	for _, k := range m.unsaved.Keys() {
		view.Put(wire.AppendMetricKey(metricPrefix[:1:1], k), wire.AppendMetricValue(nil, m.totals[k]))
	}
	clear(m.unsaved)
}

func (s *Slot) count(k metric.Key, v metric.Value) {
	s.metrics.totals.Add(k, v)
	s.metrics.unsaved[k], s.dirty = metric.Value{}, true
}

func (s *Slot) countAll(set metric.Set) {
	for k, v := range set {
		s.count(k, v)
	}
}

// Metrics returns this slot's totals, which the caller must not change.
func (s *Slot) Metrics() metric.Set { return s.metrics.totals }

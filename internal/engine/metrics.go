package engine

import (
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// slotMetrics has the slot's totals. They are state like any other, and so count each element once.
type slotMetrics struct {
	totals  metric.Set
	unsaved metric.Set // what the open epoch has added
	// memberBytes is the size of the string sets.
	memberBytes int
}

// String sets could grow with the input, so a slot keeps no member beyond these sizes.
const (
	longestMember = 4 << 10
	allMembers    = 1 << 20
)

var metricPrefix = []byte{byte(wire.SpaceMetric)}

func (m *slotMetrics) load(view *state.View) (err error) {
	m.totals, m.unsaved = metric.Set{}, metric.Set{}
	view.Each(metricPrefix, wire.After(metricPrefix), func(e state.Entry) bool {
		key, value := wire.NewReader(e.Key[1:]), wire.NewReader(e.Value)
		k := key.MetricKey()
		m.totals[k], m.memberBytes = value.MetricValue(), m.memberBytes+len(k.Member)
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
}

func (s *Slot) count(k metric.Key, v metric.Value) {
	if k.Kind == metric.StringSet {
		if _, has := s.metrics.totals[k]; has || len(k.Member) > longestMember || s.metrics.memberBytes >= allMembers {
			return
		}
		s.metrics.memberBytes += len(k.Member)
	}
	s.metrics.totals.Add(k, v)
	s.metrics.unsaved.Add(k, v)
	s.dirty = true
}

func (s *Slot) countAll(set metric.Set) {
	for k, v := range set {
		s.count(k, v)
	}
}

// Metrics returns this slot's totals, which the caller must not change.
func (s *Slot) Metrics() metric.Set { return s.metrics.totals }

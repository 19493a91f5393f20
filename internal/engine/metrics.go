package engine

import (
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/metric"
)

func (s *Slot) loadMetrics() (err error) {
	if s.metrics, err = stored.LoadMetrics(s.State); err == nil {
		s.counts, err = stored.LoadCounts(s.State, s.cfg.Plan.Graph)
	}
	return err
}

func (s *Slot) count(k metric.Key, v metric.Value) {
	if s.metrics.Add(k, v) {
		s.dirty = true
	}
}

func (s *Slot) countAll(set metric.Set) {
	for k, v := range set {
		s.count(k, v)
	}
}

// Metrics returns this slot's totals, which the caller must not change.
func (s *Slot) Metrics() metric.Set { return s.metrics.Totals() }

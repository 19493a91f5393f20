package stored

import (
	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/wire"
)

// CountTrouble adds a metric to its step's trouble, and reports whether it is one of those that count any.
func CountTrouble(t *wire.TroubleCounts, key metric.Key, value metric.Value) bool {
	switch {
	case key.Kind != metric.Counter:
		return false
	case key.Namespace == witness.RetriesNamespace:
		t.Retries += value.Sum
	case key.Namespace == witness.TimeoutsNamespace:
		t.Timeouts += value.Sum
	case key == metric.Pauses(key.Step):
		t.Pauses += value.Sum
	case key == metric.Convictions(key.Step):
		t.Convictions += value.Sum
	case key == metric.SkippedElements(key.Step):
		t.Skipped += value.Sum
	default:
		return false
	}
	return true
}

func (m *Metrics) countTrouble(key metric.Key, value metric.Value) {
	if t := m.troubles[key.Step]; CountTrouble(&t.TroubleCounts, key, value) {
		m.troubles[key.Step] = t
	}
}

// Troubles returns the counts of each step that has any, without its name. The caller must not change them.
func (m *Metrics) Troubles() map[string]wire.StepTrouble { return m.troubles }

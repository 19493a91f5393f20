package monitor

import (
	"testing"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/wire"
)

func TestASetbackShowsAtOnceAndIsNotCountedAgainByItsCommit(t *testing.T) {
	m := newMerged(t, true)
	m.slot.SawSetback(witness.Setback{Transform: "Merge", Kind: witness.Timeout})
	m.slot.SawSetback(witness.Setback{Transform: "Merge", Kind: witness.Retry, At: m.now, Message: "busy"})
	if got := m.Status(m.now).Steps[2]; got.Retries != 1 || got.Timeouts != 1 || *got.LastSetback != (wire.Setback{At: m.now.UnixMilli(), Message: "busy"}) {
		t.Errorf("before the commit the step has %+v", got.StepTotals)
	}
	retries := func(step string) metric.Key {
		return metric.Key{Kind: metric.Counter, Step: step, Namespace: witness.RetriesNamespace, Name: "any"}
	}
	m.commit(engine.Tally{Metrics: metric.Set{
		retries("Merge"): {Sum: 1}, retries("orders"): {Sum: 2},
		metric.Pauses("orders"): {Sum: 3}, metric.Convictions("orders"): {Sum: 4}, metric.SkippedElements("orders"): {Sum: 5},
	}})
	steps := m.Status(m.now).Steps
	if want := (wire.StepTotals{TroubleCounts: wire.TroubleCounts{Retries: 2, Pauses: 3, Convictions: 4, Skipped: 5}}); steps[0].StepTotals != want || steps[2].Retries != 1 {
		t.Errorf("after it the steps have %+v and %+v", steps[0].StepTotals, steps[2].StepTotals)
	}
	if users := m.Totals().Metrics; len(users) != 0 {
		t.Errorf("these pass for the user's metrics: %v", users)
	}
}

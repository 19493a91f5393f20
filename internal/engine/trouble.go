package engine

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// troubles returns those for the slot's report, the most pressing first. It is never nil.
func (s *Slot) troubles() []wire.StepTrouble {
	byStep := maps.Clone(s.metrics.Troubles())
	for _, n := range s.nodes {
		var now wire.Progress
		if _, isStage := n.Spec.(*plan.Stage); isStage {
			n.describeOwn(&now)
		}
		if now.Outage || now.SetAside > 0 {
			t := byStep[n.Step]
			t.Outage, t.SetAside = now.Outage, int64(now.SetAside)
			byStep[n.Step] = t
		}
	}
	all := make([]wire.StepTrouble, 0, len(byStep))
	for step, t := range byStep {
		t.Name = step
		all = append(all, t)
	}
	slices.SortFunc(all, wire.MostPressing)
	return all
}

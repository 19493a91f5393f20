package admin

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/wire"
)

// Trouble is the sum of a step's troubles over the slots that have reported any.
type Trouble struct {
	wire.StepTrouble
	// PausedIn has the slots in which the step is paused for an outage.
	PausedIn []int
}

// Troubles combines the slots' reports. The most pressing comes first.
func (s Status) Troubles() []Trouble {
	byStep := map[string]Trouble{}
	for slot, status := range s.Slots {
		for _, t := range status.Report.Troubles {
			sum := byStep[t.Name]
			sum.Name = t.Name
			if t.Outage {
				sum.Outage, sum.PausedIn = true, append(sum.PausedIn, slot)
			}
			sum.SetAside += t.SetAside
			sum.Add(t.TroubleCounts)
			byStep[t.Name] = sum
		}
	}
	return slices.SortedFunc(maps.Values(byStep), func(a, b Trouble) int { return wire.MostPressing(a.StepTrouble, b.StepTrouble) })
}

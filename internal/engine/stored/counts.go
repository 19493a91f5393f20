package stored

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Counts has how many elements each of the user's steps has had in a slot. They are state, and so go with the slot when it moves.
type Counts struct {
	state  *state.View
	graph  []*plan.Node
	ids    []uint32
	totals wire.Counts
}

// LoadCounts reads a slot's totals. Those of steps that the graph lacks are kept until a migration, for a deploy that is rolled back.
func LoadCounts(view *state.View, graph []*plan.Node) (*Counts, error) {
	totals, err := wire.ParseCounts(view.Get(wire.CountsKey()))
	c := &Counts{state: view, graph: graph, totals: totals}
	for _, n := range graph {
		c.ids = append(c.ids, wire.CountID(n.Name))
	}
	return c, err
}

// Save adds an epoch's elements, given by the names of plan.Node.Taps, and returns them by step.
func (c *Counts) Save(tapped map[string]int64) []int64 {
	added, changed := make([]int64, len(c.graph)), false
	for i, n := range c.graph {
		for _, tap := range n.Taps {
			added[i] += tapped[tap]
		}
		if added[i] > 0 {
			c.totals.Add(c.ids[i], added[i])
			changed = true
		}
	}
	if changed {
		c.state.Put(wire.CountsKey(), c.totals.Append(nil))
	}
	return added
}

// Totals returns them by step.
func (c *Counts) Totals() []int64 {
	all := make([]int64, len(c.ids))
	for i, id := range c.ids {
		all[i] = c.totals.Of(id)
	}
	return all
}

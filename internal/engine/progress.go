package engine

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/wire"
)

// Progress is how far one operator has come in one slot.
type Progress struct {
	Name    string
	In, Out watermark.Mark
	// Laggard is the input that decides In. It is the zero value once all have finished.
	Laggard watermark.Input
	// Partition is the one that decides a source's watermark, or -1.
	Partition int
	// A bounded source or a splittable DoFn has done Done of its Total work, as far as this slot has seen.
	Done, Total float64
	// Outage is set while a stage's first step is paused for one. SetAside counts the elements that it will try again.
	Outage   bool
	SetAside int
}

// reader is an operator that can tell how much of its input is left.
type reader interface{ describe(*Progress) }

// Tally is what an epoch adds to the counts.
type Tally struct {
	// Elements is by the names of plan.Node.Taps.
	Elements map[string]int64
	Metrics  metric.Set
}

func (s *Slot) tally(added metric.Set) Tally {
	t := Tally{Elements: s.elements, Metrics: added}
	for _, n := range s.nodes {
		for i, count := range n.emitted {
			if count > 0 {
				t.Elements[n.Outputs[i].Tap()], n.emitted[i] = count, 0
			}
		}
	}
	s.elements = map[string]int64{}
	return t
}

// Progress describes the operators as of the last Advance, in the plan's order.
func (s *Slot) Progress() []Progress {
	all := make([]Progress, len(s.nodes))
	for i, n := range s.nodes {
		all[i] = Progress{Name: n.Name, In: n.tracker.LastIn(), Out: n.tracker.Out(), Partition: -1}
		all[i].Laggard, _ = n.tracker.Laggard()
		n.describeOwn(&all[i])
	}
	return all
}

// describeOwn adds what only the operator knows.
func (n *node) describeOwn(p *Progress) {
	if r, ok := n.operator.(reader); ok {
		r.describe(p)
	}
}

// lastOfEachStep picks, of the stateful operators that serve one step, the one that the others feed.
func lastOfEachStep(nodes []*node) []*node {
	var last []*node
	seen := map[string]bool{}
	for _, n := range slices.Backward(nodes) {
		if n.Stateful() && !seen[n.Step] {
			seen[n.Step], last = true, append(last, n)
		}
	}
	slices.Reverse(last)
	return last
}

// report keeps the plan's order among equals, so a step comes before those that it holds back.
func (s *Slot) report() wire.Report {
	steps := make([]wire.StepMarks, len(s.steps))
	for i, n := range s.steps {
		out := n.tracker.Out()
		steps[i] = wire.StepMarks{Name: n.Step, In: n.in(), Out: out.Time, Idle: out.Idle}
	}
	slices.SortStableFunc(steps, func(a, b wire.StepMarks) int { return cmp.Compare(a.Out, b.Out) })
	troubles := s.troubles()
	outage := len(troubles) > 0 && troubles[0].Outage
	return wire.Report{Slot: s.cfg.Slot, Finished: s.announced, CanDrain: true, Draining: s.draining, Paused: s.Paused(), Outage: outage, Troubles: troubles, Steps: steps}
}

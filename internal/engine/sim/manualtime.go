package sim

import (
	"context"
	"slices"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// raise is a watermark for one source. It waits behind the records that were put before it, so it makes none of them late.
type raise struct {
	rank
	to window.Time
}

// Raise has the next Drain move the watermark of every source up to t.
func (m *Manual) Raise(t window.Time) {
	m.events++
	p := m.cluster.Config.Plan
	for _, op := range p.Ops {
		if _, ok := op.Spec.(*plan.Source); !ok {
			continue
		}
		next := raise{rank{fromCaller, m.events, depthOf(p, op, map[*plan.Op]int{})}, t}
		for slot := range m.cluster.replicas {
			m.raises[sourceInSlot{op.ID, slot}] = append(m.raises[sourceInSlot{op.ID, slot}], next)
		}
	}
}

func (m *Manual) raiseNext(r *replica, f *feed) {
	key := sourceInSlot{f.ID, r.index}
	f.Raise(m.raises[key][0].to)
	m.raises[key] = m.raises[key][1:]
}

// depthOf counts the pipeline's own topics on the longest way to an operator. A source is raised
// only after those of less depth, whose windows may yet write to its topic.
func depthOf(p *plan.Plan, op *plan.Op, known map[*plan.Op]int) int {
	if depth, ok := known[op]; ok {
		return depth
	}
	known[op] = 0 // This cuts a cycle.
	depth := 0
	for _, in := range op.Inputs {
		depth = max(depth, depthOf(p, in.From, known))
	}
	if source, ok := op.Spec.(*plan.Source); ok {
		for _, other := range p.Ops {
			if sink, ok := other.Spec.(*plan.Sink); ok && slices.ContainsFunc(sink.Targets(), source.Reads) {
				depth = max(depth, depthOf(p, other, known)+1)
			}
		}
	}
	known[op] = depth
	return depth
}

// Now is the processing time.
func (m *Manual) Now() window.Time { return m.cluster.Now }

// Wait lets the clock run until the given time, and stops it wherever the user's code is due. A Drain must have come before.
//
// A month has half a million probes for each source. So they thin out towards the middle of a long wait, and are
// on time near its start, where partitions go idle, and near its end, which the caller sees.
func (m *Manual) Wait(ctx context.Context, until window.Time) error {
	const thinning = 8
	c := m.cluster
	for start := c.Now; c.Now < until; {
		wake, due := until, until
		for _, r := range c.replicas {
			wake, due = min(wake, r.slot.WakeAt()), min(due, r.slot.DueAt())
		}
		leap := max(min(c.Now-start, until-c.Now)/thinning, 1)
		c.Now = min(due, max(wake, c.Now+leap))
		if err := m.Drain(ctx); err != nil {
			return err
		}
	}
	return nil
}

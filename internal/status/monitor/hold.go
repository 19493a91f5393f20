package monitor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// slowest returns the local slot in which an operator is furthest behind. Idle slots follow
// the others, so they count only if no other is unfinished, and then the highest does.
func (r *run) slowest(op *plan.Op) (slot int, mark watermark.Mark, ok bool) {
	for _, i := range slices.Sorted(maps.Keys(r.local)) {
		if r.local[i].marks == nil {
			continue
		}
		if other := r.local[i].marks[r.opAt[op]].Out; !ok || decides(other, mark) {
			slot, mark, ok = i, other, true
		}
	}
	return slot, mark, ok
}

func decides(a, b watermark.Mark) bool {
	switch {
	case a.Finished() || b.Finished():
		return !a.Finished()
	case a.Idle != b.Idle:
		return b.Idle
	case a.Idle:
		return a.Time > b.Time
	}
	return a.Time < b.Time
}

// trail is a walk upstream, always to the slowest input.
type trail struct {
	*run
	from *plan.Node
	Hold
	op *plan.Op
}

// hold says why a step's watermark is no further in a slot.
func (r *run) hold(n *plan.Node, slot int) *Hold {
	t := trail{run: r, from: n, op: n.Op, Hold: Hold{Input: -1, Slot: slot, Origin: n.Index, OriginSlot: slot}}
	if len(n.Inputs) > 0 {
		t.Input = n.Inputs[0].Index
	}
	for t.Reason == "" {
		t.Reason = t.next()
	}
	if t.Origin == n.Index && t.OriginSlot == slot && t.op != n.Meeting {
		t.Input = -1
	}
	return &t.Hold
}

// next moves one operator upstream, or returns why the trail ends here.
func (t *trail) next() (reason string) {
	if step := t.byStep[t.op.Step]; step != nil && t.op.Stateful() {
		t.Origin = step.Index
	}
	slot := t.local[t.OriginSlot]
	switch {
	case slot == nil:
		return t.elsewhere(t.OriginSlot)
	case slot.marks == nil:
		return fmt.Sprintf("slot %d is restoring its state", t.OriginSlot)
	}
	at := slot.marks[t.opAt[t.op]]
	if source, ok := t.op.Spec.(*plan.Source); ok {
		return sourceReason(source.Topic, at, slot.paused)
	}
	if at.Outage || at.SetAside > 0 && at.Out.Time < at.In.Time {
		return t.atOutage(at)
	}
	if _, waits := t.op.Spec.(*plan.SideInputs); waits && at.Out.Time < at.In.Time {
		t.toSideInput(slot)
		return ""
	}
	if at.Out.Time < at.In.Time || len(t.op.Inputs) == 0 {
		return ownReason(t.op)
	}
	if _, crosses := t.op.Spec.(*plan.Shuffle); crosses {
		return t.acrossShuffle(at)
	}
	i := max(slices.IndexFunc(t.op.Inputs, func(in *plan.Stream) bool { return in.Producer == at.Laggard.Producer }), 0)
	if t.op == t.from.Meeting {
		t.Input = t.from.Inputs[i].Index
	}
	t.enter(t.op.Inputs[i])
	return ""
}

func (t *trail) atOutage(at engine.Progress) (reason string) {
	if step := t.byStep[t.op.Step]; step != nil {
		t.Origin = step.Index
	}
	if at.Outage {
		return "the step is paused for an outage"
	}
	return "the step has set elements aside, to try them again"
}

func (t *trail) enter(s *plan.Stream) {
	t.op = s.From
	if t.byStep[s.Step] != nil {
		t.Origin = t.byStep[s.Step].Index
	}
}

func (t *trail) toSideInput(slot *SlotWatch) {
	sides, lowest := t.op.Inputs[1:], 0
	for i, side := range sides {
		if slot.marks[t.opAt[side.From]].Out.Time < slot.marks[t.opAt[sides[lowest].From]].Out.Time {
			lowest = i
		}
	}
	if t.op.Step == t.from.Step {
		t.Input = t.from.Sides[lowest].Index
	}
	t.enter(sides[lowest])
}

func (t *trail) acrossShuffle(at engine.Progress) (reason string) {
	sender, in := at.Laggard.Slot, t.op.Inputs[0]
	if t.op == t.from.Meeting {
		t.Slot = sender
	}
	if slot := t.local[sender]; slot != nil && slot.marks != nil && slot.marks[t.opAt[in.From]].Out.Time > at.In.Time {
		return fmt.Sprintf("a later watermark of slot %d is on its way through the inbox of slot %d", sender, t.OriginSlot)
	}
	t.OriginSlot = sender
	t.enter(in)
	return ""
}

func (r *run) elsewhere(slot int) string {
	switch {
	case r.survey == nil || slot >= len(r.survey.Slots):
		return fmt.Sprintf("slot %d is not in this process", slot)
	case r.survey.Slots[slot].Owner == "":
		return fmt.Sprintf("slot %d has no owner", slot)
	}
	return fmt.Sprintf("slot %d is in %s, whose page says more", slot, r.survey.Slots[slot].Owner)
}

func sourceReason(topic string, at engine.Progress, paused bool) string {
	if at.Partition < 0 {
		return fmt.Sprintf("the slot reads no partition of topic %s, and follows the others", topic)
	}
	state := "has been read no further"
	switch {
	case paused:
		state = "is paused until an inbox has drained"
	case at.Out.Idle:
		state = "is idle"
	case at.Out.Time == window.MinTime:
		state = "has given no record yet"
	}
	return fmt.Sprintf("partition %d of topic %s %s", at.Partition, topic, state)
}

func ownReason(op *plan.Op) string {
	switch spec := op.Spec.(type) {
	case *plan.GroupByKey:
		return "it has panes that are still to fire"
	case *plan.TestStream:
		return "its script has come no further"
	case *plan.Stage:
		if spec.Splittable {
			return "it has unfinished restrictions, which hold the watermark at their estimate"
		} else if spec.Keyed != nil {
			return "it has timers that are still to fire"
		}
	}
	return "it has not yet caught up with its input"
}

package engine

import (
	"slices"

	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
)

// straying is what a source keeps about stray times, which watermark.Partition defines.
type straying struct {
	// survey is as of the last Advance at which a partition had a claim.
	survey watermark.Survey
	// downstream has the source and the nodes whose watermarks depend on it, once they are needed.
	downstream []*node
	logged     watermark.LogQuota
}

func (op *Source) noteFinding(topic string, partition int32, f watermark.Finding) {
	s := op.slot
	if f.Stray() {
		s.count(metric.StrayTimes(op.Step), metric.Value{Sum: 1})
	}
	if unlogged, ok := op.strays.logged.Take(f, s.wall); ok {
		s.cfg.Log.Warn(f.Message(), "step", op.Step, "topic", topic, "partition", partition, "offset", f.Offset, "event_time", f.Time, "unlogged", unlogged)
	}
}

// settleClaims lets the partitions that have only strays follow them, if the stream is wholly in the
// future. The trackers downstream show that: they have the marks of the other slots and topics.
func (op *Source) settleClaims() {
	if !op.claims() {
		return
	}
	if op.strays.downstream == nil {
		op.strays.downstream = dependents(op.node, nil)
	}
	var survey watermark.Survey
	now := op.slot.wall
	for _, n := range op.strays.downstream {
		survey.AddInputs(n.tracker, now, op.rules)
	}
	for _, m := range op.marks {
		survey.Add(m, now, op.rules)
	}
	// The marks depend on the survey.
	op.slot.again = op.slot.again || !survey.Agrees(op.strays.survey)
	op.strays.survey = survey
	for t, p := range op.partitions() {
		if p.Settle(survey, now, op.rules) {
			op.noteFinding(t.name, p.number, p.Followed(p.Position-1, op.rules))
			op.change()
		}
	}
}

func (op *Source) claims() bool {
	for _, p := range op.partitions() {
		if p.Claims() {
			return true
		}
	}
	return false
}

// dependents adds n and all that it feeds to found, but does not go on through a side input.
func dependents(n *node, found []*node) []*node {
	if slices.Contains(found, n) {
		return found
	}
	found = append(found, n)
	for _, to := range slices.Concat(n.consumers...) {
		if _, sides := to.node.operator.(*sideInputs); !sides || to.input == 0 {
			found = dependents(to.node, found)
		}
	}
	return found
}

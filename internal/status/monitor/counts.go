package monitor

import (
	"slices"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/wire"
)

// figures are a slot as of its last commit.
type figures struct {
	// Its Operators are nil if another process has reported those of another pipeline.
	Place
	offset, lastCommit int64
	steps              []counts
	// unsent is set if this process has made them, and has yet to tell the others.
	unsent bool
	// loaded is set once this process's slot has its tables, whatever an epoch from before says.
	loaded bool
}

func (f *figures) reach(at Place) {
	if f.loaded && slices.ContainsFunc(at.Operators, func(p wire.Progress) bool { return p.Loading }) {
		at.Operators = slices.Clone(at.Operators) // A bulletin may have the old ones.
		for i := range at.Operators {
			at.Operators[i].Loading, at.Operators[i].AwaitsTable = false, false
		}
	}
	f.Place, f.unsent = at, true
}

// counts are those of one step, in a slot or in the process.
type counts struct {
	wire.StepTotals
	// These are counted as they happen, since their bundle may not end for a long time.
	seenRetries, seenTimeouts int64
}

// add takes a metric of the step, and reports whether its count has a series of its own.
func (c *counts) add(key metric.Key, value metric.Value) bool {
	switch {
	case stored.CountTrouble(&c.TroubleCounts, key, value):
	case key == metric.LateDrops(key.Step):
		c.LateDrops += value.Sum
	case key.Kind == metric.Counter && key.Namespace == witness.FailuresNamespace:
		c.Failures += value.Sum
	case key.Kind == metric.Counter && key.Namespace == witness.ParkedNamespace:
		c.Parked += value.Sum
		return false
	default:
		return false
	}
	return true
}

// seeCommitted counts the setbacks that were committed before this process could see them.
func (c *counts) seeCommitted() { c.seenRetries, c.seenTimeouts = c.Retries, c.Timeouts }

func (c *counts) see(kind witness.SetbackKind, last *wire.Setback) {
	c.LastSetback = last
	switch kind {
	case witness.Retry:
		c.seenRetries++
	case witness.Timeout:
		c.seenTimeouts++
	}
}

// totals has only the committed setbacks of a step that is not seen, as when it runs in another process.
func (c *counts) totals() wire.StepTotals {
	t := c.StepTotals
	t.Retries, t.Timeouts = max(t.Retries, c.seenRetries), max(t.Timeouts, c.seenTimeouts)
	return t
}

func sum(to *wire.StepTotals, t wire.StepTotals) {
	to.Records += t.Records
	to.Failures += t.Failures
	to.LateDrops += t.LateDrops
	to.Add(t.TroubleCounts)
	to.Parked += t.Parked
	if t.LastSetback != nil && (to.LastSetback == nil || t.LastSetback.At > to.LastSetback.At) {
		to.LastSetback = t.LastSetback
	}
}

// SawSetback counts a retry or a time-out at once.
func (s *SlotWatch) SawSetback(setback witness.Setback) {
	last := &wire.Setback{At: setback.At.UnixMilli(), Message: cutText(setback.Message)}
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	if step := s.monitor.byStep[setback.Transform]; step != nil && s.figures != nil {
		step.own.see(setback.Kind, last)
		s.figures.steps[step.Index].see(setback.Kind, last)
		s.figures.unsent = true
	}
}

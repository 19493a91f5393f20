package monitor

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// Status describes the whole application as it is now.
func (m *Monitor) Status(now time.Time) Status { return m.status(now, false) }

// OwnStatus is Status with the steps as they are in this process's slots, and their counts from its start.
func (m *Monitor) OwnStatus(now time.Time) Status { return m.status(now, true) }

func (m *Monitor) status(now time.Time, own bool) Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Status{Application: m.Application, Phase: m.phase(), Error: m.failure, Now: now.UnixMilli()}
	if m.Plan == nil {
		return s
	}
	at := m.sceneAt(now)
	s.Started, s.History, s.Letters = m.started.UnixMilli(), slices.Clone(m.history), m.letters
	s.Commits, s.StateBytes, s.Outage, s.Deaf = m.commits.Count, m.stateBytes, m.kafka.outage, m.others.deaf
	s.Copies, s.Calls, s.Slots, s.Unheard, s.Uncounted = at.copies, at.calls, at.slots, at.unheard(), at.uncounted()
	_, s.LagUnknown = at.lag()
	if s.Phase == Starting {
		s.Waiting = m.waiting
	}
	if !m.Plan.Unbounded {
		s.Progress = new(m.progress())
	}
	for i := range m.steps {
		s.Steps = append(s.Steps, at.describeStep(i, own))
	}
	at.addWaits(s.Steps, own)
	for _, source := range at.sources {
		s.Sources = append(s.Sources, source.Source)
	}
	if m.kafka.survey != nil {
		s.Unlisted = m.kafka.survey.Unlisted
	}
	return s
}

// indexes has each node once. A resumable step feeds a Flatten for its twin too.
func indexes(nodes []*plan.Node) []int {
	all := make([]int, 0, len(nodes))
	for _, n := range nodes {
		if !slices.Contains(all, n.Index) {
			all = append(all, n.Index)
		}
	}
	return all
}

// settledAfter is how long a watermark must stand still before what lags in it counts as its cause. News of the slots take that long to agree.
const settledAfter = 3 * time.Second

func (s *scene) describeStep(i int, own bool) Step {
	step := &s.steps[i]
	d := Step{Name: step.Name, Kind: step.Kind, Inputs: indexes(step.Inputs), SideInputs: indexes(step.Sides), Waits: step.waits(), Watermark: Watermark{State: "unknown"}}
	stillness := step.whole
	if own {
		d.StepTotals, stillness = step.own.totals(), step.here
		d.Parked = 0 // It is what waits now, and no count from a start.
	}
	for slot, f := range s.figures {
		if !own {
			sum(&d.StepTotals, f.steps[i].totals())
		} else if s.slots[slot].Local {
			d.Parked += f.steps[i].Parked
		}
	}
	if !own && s.ended == "" {
		for _, c := range s.live {
			d.Rate, d.FailureRate = d.Rate+c.Rates[step.Name].Records, d.FailureRate+c.Rates[step.Name].Failures
		}
	}
	d.Recent = step.recent.all()
	switch slot, mark, ok := s.slowest(step.Op, own); {
	case s.ended == Finished || ok && mark.Finished() && (own || !slices.ContainsFunc(s.slots, mayBeUnfinished)):
		d.Watermark = watermarkOf(window.MaxTime, false)
	case ok && !mark.Finished():
		still := stillness.of(mark, s.now)
		d.Watermark, d.Held = watermarkOf(mark.Time, mark.Idle), s.hold(step.Node, slot, still >= settledAfter)
		if s.ended == "" {
			d.StillFor, d.Moved = still.Milliseconds(), stillness.seen || stillness.known && mark.Time > stillness.mark
		}
	}
	return d
}

func mayBeUnfinished(slot Slot) bool {
	return slot.State == Unknown || slot.Watermark.State == "unknown"
}

// addWaits gives each step what the operator that starts with it has reported.
func (s *scene) addWaits(steps []Step, own bool) {
	for slot, operators := range s.places {
		if own && !s.slots[slot].Local {
			continue
		}
		for i, at := range operators {
			if !at.Outage && at.SetAside == 0 && !at.Loading {
				continue
			}
			step := s.byStep[s.Plan.Ops[i].Step]
			if step == nil {
				continue
			}
			described := &steps[step.Index]
			described.SetAside += int64(at.SetAside)
			if at.Outage && s.ended == "" {
				described.PausedSlots++
			}
			if source, isSource := s.Plan.Ops[i].Spec.(*plan.Source); isSource && at.Loading && s.ended == "" {
				described.LoadingSlots, described.Table = described.LoadingSlots+1, source.Topic
			}
		}
	}
}

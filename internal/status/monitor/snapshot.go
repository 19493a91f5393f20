package monitor

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// Status describes the run as it is now.
func (m *Monitor) Status(now time.Time) Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Status{Application: m.application, Phase: m.phase(), Error: m.failure, Now: now.UnixMilli()}
	if m.plan == nil {
		return s
	}
	s.Started, s.History, s.Followed = m.started.UnixMilli(), slices.Clone(m.history), slices.Clone(m.followed)
	s.Commits, s.Aborts, s.LastAbort, s.StateBytes = m.commits.Count, m.aborts, m.lastAbort, m.stateBytes
	if !m.plan.Unbounded {
		s.Progress = new(m.progress())
	}
	for i := range m.steps {
		s.Steps = append(s.Steps, m.describeStep(i, now))
	}
	m.addOutages(s.Steps)
	for i := range m.slotCount {
		s.Slots = append(s.Slots, m.describeSlot(i))
	}
	if m.survey != nil {
		s.Sources = slices.Clone(m.survey.Sources)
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

func (r *run) describeStep(i int, now time.Time) Step {
	step := &r.steps[i]
	s := Step{
		Name: step.Name, Kind: step.Kind, Inputs: indexes(step.Inputs), SideInputs: indexes(step.Sides),
		Records: r.records(step.Node), Failures: step.failures, LateDrops: step.lateDrops, Recent: step.recent, Watermark: Watermark{State: "unknown"},
		Trouble: step.trouble.describe(),
	}
	if r.ended == "" {
		first, last := r.ticks[0], r.ticks[len(r.ticks)-1]
		span := last.at.Sub(first.at)
		s.Rate, s.FailureRate = perSecond(last.records[i]-first.records[i], span), perSecond(last.failures[i]-first.failures[i], span)
	}
	slot, mark, ok := r.slowest(step.Op)
	switch {
	case r.ended == Finished || ok && mark.Finished():
		s.Watermark = watermarkOf(window.MaxTime, false)
	case ok:
		s.Watermark, s.Held = watermarkOf(mark.Time, mark.Idle), r.hold(step.Node, slot)
		if mark.Time == step.mark && r.ended == "" {
			s.StillFor = now.Sub(step.movedAt).Milliseconds()
		}
	}
	return s
}

// describeSlot prefers what a local slot has said to what Kafka has, which is older.
func (r *run) describeSlot(i int) Slot {
	s := Slot{State: "unowned", Watermark: Watermark{State: "unknown"}}
	if r.survey != nil && i < len(r.survey.Slots) {
		known := r.survey.Slots[i]
		s.LastCommit, s.InboxLag = int64(known.Report.Time), known.InboxLag
		if known.Owner != "" {
			s.Owner, s.State = known.Owner, slotState(known.Report.Finished, known.Report.Paused)
		}
		if steps := known.Report.Steps; len(steps) > 0 {
			s.Watermark = watermarkOf(steps[0].Out, steps[0].Idle)
		}
	}
	local := r.local[i]
	if local == nil {
		return s
	}
	s.Owner, s.Local = r.self, true
	if !local.lastCommit.IsZero() {
		s.LastCommit = local.lastCommit.UnixMilli()
	}
	if local.marks == nil {
		s.State, s.Restored, s.ToRestore = "restoring", local.restored, local.toRestore
		return s
	}
	lowest := watermark.Final
	for _, at := range local.marks {
		if decides(at.Out, lowest) {
			lowest = at.Out
		}
	}
	s.State, s.Watermark = slotState(lowest.Finished(), local.paused), watermarkOf(lowest.Time, lowest.Idle)
	return s
}

func slotState(finished, paused bool) string {
	switch {
	case finished:
		return "finished"
	case paused:
		return "paused"
	}
	return "running"
}

// Totals is what Prometheus gets besides the Status.
type Totals struct {
	Commits Commits
	// Restored counts the changelog offsets that restores have read.
	Restored int64
	// Metrics has the users' metrics up to a limit, and Omitted counts the others.
	Metrics metric.Set
	Omitted int
}

// Totals returns those of the run so far.
func (m *Monitor) Totals() Totals {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := Totals{Commits: m.commits, Restored: m.restored, Metrics: metric.Set{}, Omitted: m.omitted}
	for _, key := range m.exported {
		t.Metrics[key] = m.metrics[key]
	}
	return t
}

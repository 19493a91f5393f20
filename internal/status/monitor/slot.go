package monitor

import (
	"maps"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/metric"
)

// SlotWatch is where one owner of a slot reports. Once the slot has another, its reports of progress go nowhere.
type SlotWatch struct {
	monitor *Monitor
	slot    int

	// These are guarded by the monitor's lock.
	restored, toRestore int64
	marks               []engine.Progress // nil until the slot runs
	paused              bool
	lastCommit          time.Time
	failures            Failures // of the open epoch
	totals              metric.Set
}

// Failures has the last few of each transform, oldest first.
type Failures map[string][]witness.Failure

const (
	recentFailures = 5
	longestText    = 4 << 10
	// mostExported bounds the series that users' metrics make, and longestLabel their names.
	mostExported = 1000
	longestLabel = 512
)

// Assigned reports that the process is in the group, and has got these of the application's slots besides any that it had.
func (m *Monitor) Assigned(slotCount int, slots []int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slotCount, m.joined = slotCount, true
	for _, slot := range slots {
		m.local[int(slot)] = &SlotWatch{monitor: m, slot: int(slot)}
	}
}

// Lost reports that slots are no longer the process's.
func (m *Monitor) Lost(slots []int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, slot := range slots {
		if m.ended == "" {
			delete(m.local, int(slot))
		}
	}
}

// Following reports all the slots that the process follows. The monitor keeps the slice.
func (m *Monitor) Following(slots []Followed) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.followed = slots
}

// FollowerRestored counts changelog offsets that were read to catch up with another process's slot.
func (m *Monitor) FollowerRestored(offsets int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.restored += offsets
}

// Evicted reports that the process is out of its group, until the next Assigned.
func (m *Monitor) Evicted() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.joined = false
}

// Watch is for a slot that starts from its last commit.
func (m *Monitor) Watch(slot int) *SlotWatch {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &SlotWatch{monitor: m, slot: slot, totals: metric.Set{}}
	if old, ours := m.local[slot]; ours {
		m.local[slot], s.lastCommit = s, old.lastCommit
	}
	return s
}

// Restoring reports how many of the changelog's offsets have been read.
func (s *SlotWatch) Restoring(done, total int64) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	s.monitor.restored += done - s.restored
	s.restored, s.toRestore = done, total
}

// Restored reports the metrics that the slot starts with.
func (s *SlotWatch) Restored(totals metric.Set) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	s.totals = maps.Clone(totals)
	s.monitor.totals[s.slot] = s.totals
}

// Saw keeps a failure of the open epoch.
func (s *SlotWatch) Saw(f witness.Failure) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	if s.failures == nil {
		s.failures = Failures{}
	}
	kept := s.failures[f.Transform]
	s.failures[f.Transform] = append(kept[max(len(kept)-recentFailures+1, 0):], f)
}

// Cut returns the failures of the epoch that ends, for Committed.
func (s *SlotWatch) Cut() (failures Failures) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	failures, s.failures = s.failures, nil
	return failures
}

// Reached reports where the slot's operators are, with nothing that is not committed.
func (s *SlotWatch) Reached(marks []engine.Progress, paused bool) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	s.marks, s.paused = marks, paused
}

// Committed adds an epoch to the counts.
func (s *SlotWatch) Committed(tally engine.Tally, failures Failures, now time.Time) {
	m := s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	s.lastCommit = now
	for tap, count := range tally.Elements {
		m.elements[tap] += count
	}
	for key, value := range tally.Metrics {
		s.totals.Add(key, value)
		if m.watched {
			m.count(key, value)
		}
	}
	for transform, all := range failures {
		if step := m.byStep[transform]; step != nil {
			for _, f := range all {
				step.recent = append([]Failure{shorten(f)}, step.recent[:min(len(step.recent), recentFailures-1)]...)
			}
		}
	}
}

func (r *run) count(key metric.Key, value metric.Value) {
	_, seen := r.metrics[key]
	r.metrics.Add(key, value)
	step, failed := r.byStep[key.Step], key.Kind == metric.Counter && key.Namespace == "weir.failures"
	if step != nil && stored.CountTrouble(&step.trouble.committed, key, value) {
		return
	}
	switch late := key == metric.LateDrops(key.Step); {
	case step != nil && failed:
		step.failures += value.Sum
	case step != nil && late:
		step.lateDrops += value.Sum
	case !seen && key.Kind != metric.StringSet && len(r.exported) < mostExported && max(len(key.Namespace), len(key.Name)) <= longestLabel:
		r.exported = append(r.exported, key)
	case !seen && key.Kind != metric.StringSet:
		r.omitted++
	}
}

func cutText(text string) string {
	if len(text) > longestText {
		return strings.ToValidUTF8(text[:longestText], "") + "…"
	}
	return strings.Clone(text) // It may be a piece of a whole fetch.
}

func shorten(f witness.Failure) Failure {
	short := Failure{At: f.At.UnixMilli(), Input: cutText(f.Input), Type: cutText(f.Type), Message: cutText(f.Message), Stack: cutText(f.Stack)}
	if f.HasOrigin {
		short.Origin = new(cutText(f.Origin))
	}
	return short
}

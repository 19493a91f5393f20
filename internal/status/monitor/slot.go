package monitor

import (
	"maps"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/wire"
)

// SlotWatch is where one owner of a slot reports. Once the slot has another, its reports of progress go nowhere.
type SlotWatch struct {
	monitor *Monitor
	slot    int

	// round is 0 while the slot waits, and else tells one piece of its work from the next. rounds is the slot's own count.
	round  atomic.Uint64
	rounds uint64

	// These are guarded by the monitor's lock.
	restored, toRestore int64
	figures             *figures // nil until the slot runs
	failures            Failures // of the open epoch
	totals              metric.Set
	trail               *wire.Trail // nil unless the slot runs
	call                *longCall
}

// Assigned reports that the process is in the group, and has got these of the application's slots besides any that it had.
func (m *Monitor) Assigned(slotCount int, slots []int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.setSlotCount(slotCount)
	m.joined = true
	for _, slot := range slots {
		m.local[int(slot)] = &SlotWatch{monitor: m, slot: int(slot)}
	}
	m.repeatNews() // A copy may have joined that has heard none.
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
func (m *Monitor) Following(slots []wire.FollowedSlot) {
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
	m.Waiting("This copy has lost its place in its group, and is joining again.")
}

// Watch is for a slot that starts from its last commit.
func (m *Monitor) Watch(slot int) *SlotWatch {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &SlotWatch{monitor: m, slot: slot}
	if _, ours := m.local[slot]; ours {
		m.local[slot] = s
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

// Place is where a slot's operators are, with nothing that is not committed.
type Place struct {
	Operators []wire.Progress
	// Paused is set while its sources wait for an inbox to drain.
	Paused bool
}

// Restored reports what the slot starts with, and the end of its changelog. It must come before any report of work.
func (s *SlotWatch) Restored(totals engine.Tally, at Place, offset int64) {
	m := s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	s.totals = maps.Clone(totals.Metrics)
	m.totals[s.slot] = s.totals
	s.figures = &figures{Place: at, offset: offset, steps: make([]counts, len(m.steps)), unsent: true}
	for i, count := range totals.Records {
		s.figures.steps[i].Records = count
	}
	for key, value := range totals.Metrics {
		if step := m.byStep[key.Step]; step != nil {
			s.figures.steps[step.Index].add(key, value)
		}
	}
	for i := range s.figures.steps {
		s.figures.steps[i].seeCommitted()
	}
	if m.local[s.slot] != s {
		return
	}
	if old := m.figures[s.slot]; old != nil {
		s.figures.lastCommit = old.lastCommit
	}
	m.figures[s.slot] = s.figures
}

// Reached reports a change that needs no commit.
func (s *SlotWatch) Reached(at Place) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	s.figures.reach(at)
}

// Loaded reports that the slot has all its tables.
func (s *SlotWatch) Loaded() {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	s.figures.loaded = true
	s.figures.reach(s.figures.Place)
}

// Committed adds an epoch, after which the changelog ends at offset.
func (s *SlotWatch) Committed(tally engine.Tally, failures Failures, at Place, offset int64, now time.Time) {
	m := s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	f := s.figures
	f.reach(at)
	f.offset, f.lastCommit = offset, now.UnixMilli()
	for i, count := range tally.Records {
		f.steps[i].Records += count
		m.steps[i].own.Records += count
	}
	for key, value := range tally.Metrics {
		s.totals.Add(key, value)
		step, isWeirs := m.byStep[key.Step], false
		if step != nil {
			f.steps[step.Index].add(key, value)
			isWeirs = step.own.add(key, value)
		}
		if m.watched && !isWeirs {
			m.users.add(key, value)
		}
	}
	for transform, all := range failures {
		if step := m.byStep[transform]; step != nil {
			step.recent.add(all)
		}
	}
}

package monitor

import (
	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/wire"
)

// Trouble is what has gone wrong at a step, other than its failures.
type Trouble struct {
	// Retries and Timeouts are counted as they happen, and so include work that is not committed.
	Retries  int64 `json:"retries"`
	Timeouts int64 `json:"timeouts"`
	// LastSetback is the last of either, or nil.
	LastSetback *Setback `json:"last_setback"`

	Pauses int64 `json:"pauses"`
	// PausedSlots counts the slots in which the step is now paused for an outage, and SetAside the elements that it will try again.
	PausedSlots int   `json:"paused_slots"`
	SetAside    int64 `json:"set_aside"`

	Convictions int64 `json:"convictions"`
	Skipped     int64 `json:"skipped"`
}

// Setback is the error of a call that was retried or timed out. A long message is cut.
type Setback struct {
	At      int64  `json:"at"`
	Message string `json:"message"`
}

// troubleState is what is known of one step's trouble.
type troubleState struct {
	committed         wire.StepTrouble
	retries, timeouts int64 // as they were seen
	last              *Setback
}

// SawSetback counts a retry or a time-out at once, since its bundle may not end for a long time.
func (s *SlotWatch) SawSetback(setback witness.Setback) {
	last := &Setback{At: setback.At.UnixMilli(), Message: cutText(setback.Message)}
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	step := s.monitor.byStep[setback.Transform]
	if step == nil {
		return
	}
	step.trouble.last = last
	switch setback.Kind {
	case witness.Retry:
		step.trouble.retries++
	case witness.Timeout:
		step.trouble.timeouts++
	}
}

// describe leaves out the pause in progress. A step that runs in another process is not seen, and has only its committed counts.
func (t *troubleState) describe() Trouble {
	return Trouble{
		Retries: max(t.retries, t.committed.Retries), Timeouts: max(t.timeouts, t.committed.Timeouts), LastSetback: t.last,
		Pauses: t.committed.Pauses, Convictions: t.committed.Convictions, Skipped: t.committed.Skipped,
	}
}

// addOutages gives each step what the stage that starts with it has reported.
func (r *run) addOutages(steps []Step) {
	for _, slot := range r.local {
		for i, at := range slot.marks {
			if !at.Outage && at.SetAside == 0 {
				continue
			}
			if step := r.byStep[r.plan.Ops[i].Step]; step != nil {
				described := &steps[step.Index]
				described.SetAside += int64(at.SetAside)
				if at.Outage && r.ended == "" {
					described.PausedSlots++
				}
			}
		}
	}
}

package policy

import (
	"time"

	"github.com/weirstream/weir/internal/model/window"
)

// Slot is what decides a running slot's next action. An epoch is the work between two of
// its commits. To cut one is to end it and hand it to the committer.
type Slot struct {
	// Deadline is the commit interval after the open epoch's first work.
	Deadline time.Time
	// Dirty is set if the open epoch has anything to commit, and Full if that is so much that it should take no more.
	Dirty, Full bool
	// Committing is set until the epoch that was cut last is in Kafka. A slot has only one on its way.
	Committing bool
	// CommitterReady is set if an epoch that was cut now would be committed at once.
	CommitterReady bool

	// HasInput is set if fetched records wait for the slot.
	HasInput bool
	// WakeAt is when the slot has work without any input, such as a processing-time timer.
	WakeAt window.Time
	// Stopping is set once the slot should commit what it has and end.
	Stopping bool
}

// Action is what a slot does next.
type Action int

// The actions.
const (
	// Wait blocks until records arrive, a commit ends, or the time of Slot.Alarm.
	Wait Action = iota
	// Work gives the slot a round of input and advances it.
	Work
	// Cut ends the open epoch.
	Cut
	// Stop ends the slot, which has committed everything.
	Stop
)

// Next decides what the slot does.
//
// A busy slot cuts at its deadline, or when its epoch is full, and works on the next epoch
// while that one commits. A slot that has run out of work goes with the next transaction
// instead, which keeps latency far below the commit interval.
func (s Slot) Next(now time.Time) Action {
	hasWork := s.takesWork() && (s.HasInput || s.WakeAt <= window.At(now))
	due := s.Stopping || s.Full || !now.Before(s.Deadline)
	switch {
	case s.CanCut() && (due || !hasWork && s.CommitterReady):
		return Cut
	case hasWork:
		return Work
	case s.Stopping && !s.Committing:
		return Stop
	}
	return Wait
}

// CanCut reports whether there is an epoch to cut, and room for it.
func (s Slot) CanCut() bool { return s.Dirty && !s.Committing }

func (s Slot) takesWork() bool { return !s.Stopping && !s.Full }

// Alarm is when the time alone ends a Wait.
func (s Slot) Alarm(now time.Time) time.Time {
	at := now.Add(time.Hour)
	if s.takesWork() && s.WakeAt < window.At(at) {
		at = time.UnixMilli(int64(s.WakeAt))
	}
	if s.CanCut() && s.Deadline.Before(at) {
		at = s.Deadline
	}
	return at
}

// shortGap is about what a transaction takes on a broker that is near. Work that comes more often costs it much, and gains little.
const shortGap = 5 * time.Millisecond

// CommitGap is the default for the least time between a copy's commits.
func CommitGap(interval time.Duration) time.Duration {
	return max(interval/10, min(interval/2, shortGap))
}

// FetchGap is the least time between two fetches of a source that has been read to its end. Each batch
// that its producers write would otherwise cost the broker a fetch, though it must wait for a commit anyway.
func FetchGap(commitGap time.Duration) time.Duration { return min(commitGap, shortGap) }

package policy

import (
	"testing"
	"time"

	"github.com/weirstream/weir/internal/model/window"
)

var (
	now   = time.UnixMilli(1_700_000_000_000)
	soon  = now.Add(30 * time.Millisecond)
	later = now.Add(70 * time.Millisecond)
)

const never = window.MaxTime

func TestASlotsNextAction(t *testing.T) {
	for _, c := range []struct {
		name string
		slot Slot
		want Action
	}{
		{"an idle slot waits, however old its epoch", Slot{Deadline: now, WakeAt: never, CommitterReady: true}, Wait},
		{"input is worked on", Slot{Deadline: later, WakeAt: never, HasInput: true}, Work},
		{"a timer that is due is worked on", Slot{Deadline: later, WakeAt: window.At(now)}, Work},
		{"a timer that is not due is waited for", Slot{Deadline: later, WakeAt: window.At(soon)}, Wait},

		{"a busy slot works up to its deadline", Slot{Deadline: later, WakeAt: never, Dirty: true, HasInput: true, CommitterReady: true}, Work},
		{"a busy slot cuts at its deadline", Slot{Deadline: now, WakeAt: never, Dirty: true, HasInput: true}, Cut},
		{"a full epoch is cut early", Slot{Deadline: later, WakeAt: never, Dirty: true, Full: true, HasInput: true}, Cut},
		{"a drained slot goes with the next transaction", Slot{Deadline: later, WakeAt: never, Dirty: true, CommitterReady: true}, Cut},
		{"a drained slot waits out the gap between transactions", Slot{Deadline: later, WakeAt: never, Dirty: true}, Wait},
		{"but not beyond its deadline", Slot{Deadline: now, WakeAt: never, Dirty: true}, Cut},

		{"work goes on during a commit, also past the deadline", Slot{Deadline: now, WakeAt: never, Dirty: true, Committing: true, HasInput: true}, Work},
		{"a full epoch waits for the commit before it", Slot{Deadline: now, WakeAt: window.At(now), Dirty: true, Full: true, Committing: true, HasInput: true}, Wait},

		{"a stopping slot cuts what it has, and takes no more", Slot{Deadline: later, WakeAt: never, Dirty: true, HasInput: true, Stopping: true}, Cut},
		{"a stopping slot waits for its last commit", Slot{Deadline: later, WakeAt: window.At(now), Committing: true, HasInput: true, Stopping: true}, Wait},
		{"and then stops", Slot{Deadline: later, WakeAt: window.At(now), HasInput: true, Stopping: true}, Stop},
	} {
		if got := c.slot.Next(now); got != c.want {
			t.Errorf("%s: got action %d, want %d", c.name, got, c.want)
		}
	}
}

func TestWhenAWaitEndsByItself(t *testing.T) {
	anHour := now.Add(time.Hour)
	for _, c := range []struct {
		name string
		slot Slot
		want time.Time
	}{
		{"nothing to do", Slot{Deadline: soon, WakeAt: never}, anHour},
		{"a timer", Slot{Deadline: soon, WakeAt: window.At(later)}, later},
		{"a deadline before a timer", Slot{Deadline: soon, WakeAt: window.At(later), Dirty: true}, soon},
		{"a timer before a deadline", Slot{Deadline: later, WakeAt: window.At(soon), Dirty: true}, soon},
		{"a deadline that a commit is in the way of", Slot{Deadline: soon, WakeAt: never, Dirty: true, Committing: true}, anHour},
		{"a timer with no room in the epoch", Slot{Deadline: soon, WakeAt: window.At(soon), Dirty: true, Full: true, Committing: true}, anHour},
		{"a timer of a stopping slot", Slot{Deadline: soon, WakeAt: window.At(soon), Committing: true, Stopping: true}, anHour},
	} {
		if got := c.slot.Alarm(now); !got.Equal(c.want) {
			t.Errorf("%s: the alarm is in %v, want %v", c.name, got.Sub(now), c.want.Sub(now))
		}
	}
}

// These hold for every combination of facts that a slot can have, in which a full epoch is a dirty one.
func TestNoSlotSpinsOrLosesAnEpoch(t *testing.T) {
	for bits := range 1 << 8 {
		bit := func(i int) bool { return bits>>i&1 == 1 }
		s := Slot{Deadline: later, WakeAt: window.At(soon), Dirty: bit(0), Full: bit(0) && bit(1), Committing: bit(2), CommitterReady: bit(3), HasInput: bit(4), Stopping: bit(5)}
		if bit(6) {
			s.Deadline = now
		}
		if bit(7) {
			s.WakeAt = window.At(now)
		}
		switch action := s.Next(now); {
		case action == Wait && !s.Alarm(now).After(now):
			t.Errorf("%+v waits for an alarm that has passed", s)
		case action == Stop && (s.Dirty || s.Committing):
			t.Errorf("%+v stops with work that is not committed", s)
		case action == Cut && (s.Committing || !s.Dirty):
			t.Errorf("%+v cuts an empty epoch, or a second one", s)
		case action == Work && (s.Full || s.Stopping):
			t.Errorf("%+v takes more work", s)
		}
	}
}

package policy

import (
	"testing"
	"time"
)

func TestACarefulSlotsNextAction(t *testing.T) {
	var notHeld time.Time
	for _, c := range []struct {
		name      string
		slot      Slot
		lockstep  bool
		heldUntil time.Time
		want      Action
	}{
		{"care alone changes nothing", Slot{Deadline: later, Dirty: true, HasInput: true}, false, notHeld, Work},
		{"in lockstep each round is cut", Slot{Deadline: later, Dirty: true, HasInput: true}, true, notHeld, Cut},
		{"and the next waits for its commit", Slot{Deadline: later, Committing: true, HasInput: true}, true, notHeld, Wait},
		{"and then runs", Slot{Deadline: later, HasInput: true}, true, notHeld, Work},

		{"a conviction is held past the deadline", Slot{Deadline: now, Dirty: true, CommitterReady: true}, false, soon, Wait},
		{"while work goes on, in lockstep too", Slot{Deadline: now, Dirty: true, HasInput: true}, true, soon, Work},
		{"but not in a full epoch", Slot{Deadline: later, Dirty: true, Full: true}, false, soon, Cut},
		{"nor at a stop", Slot{Deadline: later, Dirty: true, Stopping: true}, false, soon, Cut},
		{"nor once its time is up", Slot{Deadline: now, Dirty: true}, false, now, Cut},
	} {
		c.slot.WakeAt = never
		if got := c.slot.Careful(c.lockstep, c.heldUntil, now).Next(now); got != c.want {
			t.Errorf("%s: got action %d, want %d", c.name, got, c.want)
		}
	}
}

func TestASlotThatHoldsAConvictionWakesToCommitIt(t *testing.T) {
	slot := Slot{Deadline: now, WakeAt: never, Dirty: true}
	if got := slot.Careful(false, soon, now).Alarm(now); got.Before(soon) || got.After(later) {
		t.Errorf("it wakes at %v, and holds until %v", got, soon)
	}
}

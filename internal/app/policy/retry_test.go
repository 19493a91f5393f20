package policy

import (
	"slices"
	"testing"
	"time"
)

const mib = 1 << 20

// session is one row of a process's history: how a session went, and what must follow.
type session struct {
	lasts     time.Duration
	committed bool
	cause     Cause
	losses    int
	// These have bytes by slot.
	written, unwritten map[int]int

	want   Decision
	limits Limits
	hold   time.Duration
}

func TestWhatFollowsAFailedSession(t *testing.T) {
	usual := Limits{Budget: 16 * mib, Timeout: 10 * time.Second}
	halved := Limits{Budget: 8 * mib, Timeout: 10 * time.Second}
	for _, c := range []struct {
		name       string
		configured Limits
		history    []session
	}{
		{"a fatal error ends the run", usual, []session{
			{cause: Fatal, want: Decision{Fail, 1}, limits: usual},
		}},
		{"an outage is retried for five minutes and two time-outs", usual, []session{
			{lasts: time.Hour, committed: true, cause: Retriable, want: Decision{Restart, 1}, limits: usual},
			{lasts: 5 * time.Minute, cause: Retriable, want: Decision{Restart, 2}, limits: usual},
			{lasts: 20 * time.Second, cause: Retriable, want: Decision{Restart, 3}, limits: usual},
			{lasts: time.Millisecond, cause: Retriable, want: Decision{GiveUp, 4}, limits: usual},
		}},
		{"a commit starts the count again", usual, []session{
			{cause: Retriable, want: Decision{Restart, 1}, limits: usual},
			{lasts: 4 * time.Minute, cause: Retriable, want: Decision{Restart, 2}, limits: usual},
			{lasts: 4 * time.Minute, committed: true, cause: Retriable, want: Decision{Restart, 1}, limits: usual},
			{lasts: 4 * time.Minute, cause: Retriable, want: Decision{Restart, 2}, limits: usual},
		}},
		{"so does a long session with nothing to commit", usual, []session{
			{cause: Retriable, want: Decision{Restart, 1}, limits: usual},
			{lasts: time.Hour, cause: Retriable, want: Decision{Restart, 1}, limits: usual},
		}},
		{"time-outs halve the budget once, and then double the time", usual, []session{
			{cause: TimedOut, want: Decision{Restart, 1}, limits: halved, hold: 5 * time.Minute},
			{cause: TimedOut, want: Decision{Restart, 2}, limits: Limits{8 * mib, 20 * time.Second}, hold: 5 * time.Minute},
			{cause: TimedOut, want: Decision{Restart, 3}, limits: Limits{8 * mib, 40 * time.Second}, hold: 5 * time.Minute},
		}},
		{"time-outs between commits halve the budget down to a MiB", Limits{3 * mib, time.Second}, []session{
			{committed: true, cause: TimedOut, want: Decision{Restart, 1}, limits: Limits{3 * mib / 2, time.Second}, hold: 5 * time.Minute},
			{committed: true, cause: TimedOut, want: Decision{Restart, 1}, limits: Limits{mib, time.Second}, hold: 5 * time.Minute},
			{committed: true, cause: TimedOut, want: Decision{Restart, 1}, limits: Limits{mib, time.Second}, hold: 5 * time.Minute},
		}},
		{"a slot that keeps timing out gets more time, whatever the others and its own small epochs commit", usual, []session{
			{committed: true, cause: TimedOut, unwritten: map[int]int{0: 90 * mib, 1: 50}, want: Decision{Restart, 1}, limits: halved, hold: 5 * time.Minute},
			{committed: true, cause: TimedOut, written: map[int]int{0: 900, 1: 99 * mib}, unwritten: map[int]int{0: 90 * mib},
				want: Decision{Restart, 2}, limits: Limits{8 * mib, 20 * time.Second}, hold: 5 * time.Minute},
			{committed: true, cause: Retriable, written: map[int]int{1: 50}, want: Decision{Restart, 1}, limits: Limits{8 * mib, 20 * time.Second}, hold: 5 * time.Minute},
			{lasts: 6 * time.Minute, committed: true, cause: TimedOut, unwritten: map[int]int{0: 90 * mib},
				want: Decision{Restart, 3}, limits: Limits{8 * mib, 40 * time.Second}, hold: 5 * time.Minute},
		}},
		{"a slot that has got past its epoch, or another slot, starts the count again", usual, []session{
			{committed: true, cause: TimedOut, unwritten: map[int]int{0: 16 * mib}, want: Decision{Restart, 1}, limits: halved, hold: 5 * time.Minute},
			{committed: true, cause: TimedOut, written: map[int]int{0: 15 * mib}, unwritten: map[int]int{0: 8 * mib},
				want: Decision{Restart, 1}, limits: Limits{4 * mib, 10 * time.Second}, hold: 5 * time.Minute},
			{committed: true, cause: TimedOut, unwritten: map[int]int{1: 4 * mib}, want: Decision{Restart, 1}, limits: Limits{2 * mib, 10 * time.Second}, hold: 5 * time.Minute},
		}},
		{"a slot that times out at the longest time-out ends the run", Limits{mib, 15 * time.Minute}, []session{
			{committed: true, cause: TimedOut, unwritten: map[int]int{0: mib}, want: Decision{Restart, 1}, limits: Limits{mib, 15 * time.Minute}},
			{committed: true, cause: TimedOut, unwritten: map[int]int{0: mib}, want: Decision{GiveUp, 2}, limits: Limits{mib, 15 * time.Minute}},
		}},
		{"a slot whose transactions fail in another way for five minutes ends it too", usual, append(
			slices.Repeat([]session{{lasts: 30 * time.Second, committed: true, cause: Retriable, unwritten: map[int]int{0: 500}, want: Decision{Restart, 1}, limits: usual}}, 11),
			session{lasts: time.Second, committed: true, cause: Retriable, unwritten: map[int]int{0: 500}, want: Decision{GiveUp, 12}, limits: usual},
		)},
		{"but not if it gets further between them", usual, slices.Repeat([]session{
			{lasts: time.Minute, committed: true, cause: Retriable, written: map[int]int{0: 400}, unwritten: map[int]int{0: 500}, want: Decision{Restart, 1}, limits: usual},
		}, 20)},
		{"or if they are far apart", usual, slices.Repeat([]session{
			{lasts: time.Hour, committed: true, cause: Retriable, unwritten: map[int]int{0: 500}, want: Decision{Restart, 1}, limits: usual},
		}, 20)},
		{"the time-out stops at what a broker allows", Limits{mib, 10 * time.Minute}, []session{
			{cause: TimedOut, want: Decision{Restart, 1}, limits: Limits{mib, 10 * time.Minute}},
			{cause: TimedOut, want: Decision{Restart, 2}, limits: Limits{mib, 15 * time.Minute}, hold: 5 * time.Minute},
			{cause: TimedOut, want: Decision{GiveUp, 3}, limits: Limits{mib, 15 * time.Minute}, hold: 5 * time.Minute},
		}},
		{"the configured limits return, and stay away twice as long the next time", usual, []session{
			{cause: TimedOut, want: Decision{Restart, 1}, limits: halved, hold: 5 * time.Minute},
			{lasts: 5 * time.Minute, committed: true, cause: HoldOver, want: Decision{Restart, 1}, limits: usual},
			{committed: true, cause: TimedOut, want: Decision{Restart, 1}, limits: halved, hold: 10 * time.Minute},
			{lasts: 10 * time.Minute, committed: true, cause: HoldOver, want: Decision{Restart, 1}, limits: usual},
			{committed: true, cause: TimedOut, want: Decision{Restart, 1}, limits: halved, hold: 20 * time.Minute},
		}},
		{"a slot may lose three harnesses, whatever other slots commit", usual, []session{
			{committed: true, cause: HarnessLost, losses: 3, want: Decision{Restart, 1}, limits: usual},
			{committed: true, cause: HarnessLost, losses: 4, want: Decision{GiveUp, 4}, limits: usual},
		}},
		{"a damaged store is rebuilt once", usual, []session{
			{cause: StoreDamaged, want: Decision{Verdict: Rebuild}, limits: usual},
			{lasts: time.Hour, committed: true, cause: StoreDamaged, want: Decision{Fail, 1}, limits: usual},
		}},
		{"the good hours before a rebuild do not count as an outage after it", usual, []session{
			{cause: Retriable, want: Decision{Restart, 1}, limits: usual},
			{lasts: 3 * time.Hour, committed: true, cause: StoreDamaged, want: Decision{Verdict: Rebuild}, limits: usual},
			{lasts: time.Second, cause: Retriable, want: Decision{Restart, 1}, limits: usual},
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			retry, now := NewRetry(c.configured), time.Unix(1_700_000_000, 0)
			if retry.Limits() != c.configured || retry.Hold() != 0 {
				t.Fatalf("the first session has the limits %v, for %v", retry.Limits(), retry.Hold())
			}
			for i, s := range c.history {
				var got Decision
				retry, got = retry.After(Failure{Cause: s.cause, Started: now, Ended: now.Add(s.lasts), Committed: s.committed, Losses: s.losses, Written: s.written, Unwritten: s.unwritten})
				now = now.Add(s.lasts)
				if got != s.want || retry.Limits() != s.limits || retry.Hold() != s.hold {
					t.Fatalf("after session %d: %+v with the limits %v for %v, want %+v with %v for %v", i+1, got, retry.Limits(), retry.Hold(), s.want, s.limits, s.hold)
				}
			}
		})
	}
}

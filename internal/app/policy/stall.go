package policy

import (
	"maps"
	"time"
)

// stall is a slot whose epoch was in a transaction that failed, and which has not got past that epoch.
//
// The commits of other slots say nothing of it, and in a stream there always are some. Nor does every
// commit of its own: it may commit for a timer or a watermark before it meets the same work again.
type stall struct {
	// owed is how many bytes the slot must commit to show that it has got past. It is half of
	// the epoch, since work that is done again need not come to quite the same size.
	owed int
	// timeOuts counts the slot's transactions that have timed out.
	timeOuts int
	// failures counts those that have failed with no long pause between them, from first to last.
	failures    int
	first, last time.Time
}

// stalls has them by slot.
type stalls map[int]stall

// after returns the stalls that remain after a session. Of the slots in its failed transaction it also
// returns the most time-outs, and the most failures of one that has been failing for over giveUpAfter.
func (s stalls) after(f Failure) (next stalls, timeOuts, failures int) {
	next = stalls{}
	maps.Copy(next, s)
	for slot, bytes := range f.Written {
		stalled := next[slot]
		if stalled.owed -= bytes; stalled.owed > 0 {
			next[slot] = stalled
		} else {
			delete(next, slot)
		}
	}
	for slot, bytes := range f.Unwritten {
		stalled := next[slot]
		if f.Ended.Sub(stalled.last) > giveUpAfter {
			stalled.failures, stalled.first = 0, f.Ended
		}
		stalled.owed, stalled.failures, stalled.last = max(stalled.owed, bytes/2), stalled.failures+1, f.Ended
		if f.Cause == TimedOut {
			stalled.timeOuts++
		}
		next[slot], timeOuts = stalled, max(timeOuts, stalled.timeOuts)
		if stalled.last.Sub(stalled.first) > giveUpAfter {
			failures = max(failures, stalled.failures)
		}
	}
	return next, timeOuts, failures
}

package policy

import "time"

const (
	// giveUpAfter is how long sessions may fail one after another, with no commit, before the process gives up.
	giveUpAfter = 5 * time.Minute
	// firstHold is how long limits that were changed for a time-out stay so, the first time.
	firstHold = 5 * time.Minute
	// longestTimeout is the longest transaction time-out that a broker allows by default.
	longestTimeout = 15 * time.Minute

	// mostSlotFailures is how many of a slot's transactions may fail, over more than giveUpAfter, while it gets no further.
	mostSlotFailures = 10

	// mostLosses is how often a slot may lose its harness without making progress. User code is probably the cause then.
	mostLosses = 4
	// ProgressCommits is how many commits show that a slot has made progress. One would not: a
	// slot may commit for a timer or a source before it meets the fatal element again.
	ProgressCommits = 10
)

// Cause is why a session has ended.
type Cause int

// The causes.
const (
	// Fatal is an error that would only happen again, such as one from user code or an ACL.
	Fatal Cause = iota
	// Retriable is trouble with Kafka that may pass, or a slot that moved during a commit.
	Retriable
	// TimedOut is a transaction that took longer than its time-out.
	TimedOut
	// HarnessLost is an SDK harness that has died or hangs.
	HarnessLost
	// StoreDamaged is a local store that cannot be read.
	StoreDamaged
	// HoldOver is no failure: commits have succeeded for as long as Retry.Hold asked.
	HoldOver
)

// Failure describes a session that has ended before its job.
type Failure struct {
	Cause          Cause
	Started, Ended time.Time
	// Committed is set if any transaction of the session was committed.
	Committed bool
	// Losses is the most harnesses that one slot has lost since it last made progress.
	Losses int
	// If a transaction has failed, Unwritten has the bytes that each slot had in it,
	// and Written those that each slot had committed in the session.
	Written, Unwritten map[int]int
}

// Verdict is what the process does about a Failure.
type Verdict int

// The verdicts.
const (
	// Fail ends the run with the session's error.
	Fail Verdict = iota
	// GiveUp ends the run because retries have not helped.
	GiveUp
	// Restart begins a new session from the last commit, after a back-off.
	Restart
	// Rebuild discards the local store, and begins a new session at once.
	Rebuild
)

// Decision is a verdict, and the number of failed attempts behind it: sessions in a row, or one slot's transactions or lost harnesses.
type Decision struct {
	Verdict  Verdict
	Attempts int
}

// Limits bound the transactions of a session.
type Limits struct {
	// Budget is the size of one slot's epoch, in bytes.
	Budget  int
	Timeout time.Duration
}

// Retry is what a process remembers from one session to the next.
//
// A transaction that times out may just be too large, so the next session has half the
// budget. If the same slot times out again, each further session has twice the time-out. But a long
// time-out slows every hand-over from a dead process, so the configured limits return once commits have
// succeeded for a time, the hold. The hold doubles at each return, in case the change is needed for good.
type Retry struct {
	configured, limits Limits
	hold               time.Duration

	// failures counts the sessions in a row that have failed, the first of them at since.
	failures int
	since    time.Time
	stalls   stalls
	rebuilt  bool
}

// NewRetry returns the state of a process that has had no failure.
func NewRetry(configured Limits) Retry {
	return Retry{configured: configured, limits: configured, hold: firstHold}
}

// Limits are those of the next session.
func (r Retry) Limits() Limits { return r.limits }

// Hold is how long the next session may last before it ends with HoldOver, or 0 for no limit.
func (r Retry) Hold() time.Duration {
	if r.limits == r.configured {
		return 0
	}
	return r.hold
}

// After decides what follows a failure, and returns the state for the next session.
func (r Retry) After(f Failure) (Retry, Decision) {
	if r.failures == 0 || f.Committed || f.Ended.Sub(f.Started) > giveUpAfter {
		r.failures, r.since = 0, f.Ended
	}
	if f.Cause == StoreDamaged && !r.rebuilt {
		r.rebuilt = true
		return r, Decision{Verdict: Rebuild}
	}
	r.failures++
	var slotTimeOuts, hopeless int
	r.stalls, slotTimeOuts, hopeless = r.stalls.after(f)
	attempts := max(r.failures, slotTimeOuts)

	switch {
	case f.Cause == Fatal, f.Cause == StoreDamaged: // A disk that damages the new store too is no place to go on.
		return r, Decision{Fail, r.failures}
	case f.Cause == HarnessLost && f.Losses >= mostLosses:
		return r, Decision{GiveUp, mostLosses}
	case f.Cause == TimedOut && attempts == 1:
		r.limits.Budget = max(r.limits.Budget/2, min(r.limits.Budget, smallestBudget))
	case f.Cause == TimedOut && r.limits.Timeout < longestTimeout:
		r.limits.Timeout = min(2*r.limits.Timeout, longestTimeout)
	case f.Cause == TimedOut:
		return r, Decision{GiveUp, attempts}
	case f.Cause == Retriable && hopeless >= mostSlotFailures:
		return r, Decision{GiveUp, hopeless}
	case f.Cause == HoldOver:
		r.limits, r.hold, r.stalls = r.configured, 2*r.hold, nil
	}
	if f.Ended.Sub(r.since) > giveUpAfter+2*r.limits.Timeout {
		return r, Decision{GiveUp, r.failures}
	}
	return r, Decision{Restart, attempts}
}

package process

import (
	"errors"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/state"
)

// retriableError is a failure that going back to the last commit may overcome.
type retriableError struct {
	error
	// timedOut is set if a transaction took longer than its time-out.
	timedOut bool
	// After a failed transaction these have bytes by slot: what the session had committed, and what was in that transaction.
	written, unwritten map[int]int
}

func (e *retriableError) Unwrap() error { return e.error }

// errHoldOver ends a session whose limits were changed for a time-out, and which works well.
var errHoldOver = errors.New("commits succeed again, so the usual transaction time-out and size return")

// fromKafka classifies the error of a conversation with Kafka.
func fromKafka(err error) error {
	if err == nil || conn.IsPermanent(err) {
		return err
	}
	return &retriableError{error: err}
}

// causeOf classifies the error that ended a session.
func causeOf(err error) policy.Cause {
	_, damaged := errors.AsType[*state.DamageError](err)
	failure, retriable := errors.AsType[*retriableError](err)
	switch {
	case damaged:
		return policy.StoreDamaged
	case errors.Is(err, bundle.ErrLost):
		return policy.HarnessLost
	case !retriable:
		return policy.Fatal
	case errors.Is(err, errHoldOver):
		return policy.HoldOver
	case failure.timedOut:
		return policy.TimedOut
	}
	return policy.Retriable
}

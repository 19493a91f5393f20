package weir

import (
	"time"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
)

// Retry calls a step up to attempts times in all for an element, as long as it
// fails with a [Transient] error. The pause starts at first and doubles up to
// longest; each is shortened at random by up to a half, so that workers spread
// out. The last error becomes the [Failure], with the number of Attempts.
//
// A pause holds up the bundle, and ends early if its context does. Every attempt
// gets the same element, so a step that is retried must not change it in place.
// By default nothing is retried.
func Retry(attempts int, first, longest time.Duration) Option {
	return Option{guard.Retry(attempts, first, longest)}
}

// MaxConsecutiveFailures stops the job when a step fails for more than n elements
// in a row in one worker process, so that an outage does not drain the input into
// the failures. Each step has its own count, which any success resets, a filter's
// drop included. An element counts once, however often it was retried.
//
// Zero, the default, means no limit.
func MaxConsecutiveFailures(n int) Option { return Option{guard.MaxConsecutiveFailures(n)} }

// MaxFailureShare stops the job when more than share, from 0 to 1, of a step's last
// of elements in one worker process have failed: MaxFailureShare(0.05, 1000) stops it
// at the 51st failure among 1,000. That holds from the start too, when the step has had
// fewer elements. An element counts once, however often it was retried, and of is at
// most a million.
//
// A share of 1, the default, means no limit.
func MaxFailureShare(share float64, of int) Option { return Option{guard.MaxFailureShare(share, of)} }

// Transient marks err as worth another attempt by a step that has [Retry] or
// [PauseOnOutage]. Without those it is an error like any other. The mark survives
// wrapping, leaves the message as it is, and is nil for a nil err.
func Transient(err error) error { return withMark(err, failure.Transient) }

// Fatal marks err as one that stops the job instead of becoming a [Failure], for
// faults that no element is to blame for. It needs no option and wins over
// [Transient]. The mark survives wrapping, leaves the message as it is, and is nil
// for a nil err.
func Fatal(err error) error { return withMark(err, failure.Fatal) }

func withMark(err error, m failure.Mark) error {
	if err == nil {
		return nil
	}
	return &markedError{failure.WithMark(err, m)}
}

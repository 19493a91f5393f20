package harness

import (
	"errors"
	"testing"
	"time"
)

// HangLimit turns a hang into a failure. No passing test comes near it.
const HangLimit = 2 * time.Minute

// ErrHung is the cause of a wait that reached HangLimit.
var ErrHung = errors.New("the test gave up waiting")

// Eventually waits for a condition. It may be called from a DoFn.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(HangLimit); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("%v for %s", ErrHung, what)
			return
		}
	}
}

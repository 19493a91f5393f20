package process

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/state"
)

func TestTheCauseOfASessionsEnd(t *testing.T) {
	for _, c := range []struct {
		name string
		err  error
		want policy.Cause
	}{
		{"user code", &bundle.Error{Step: "Parse", Message: "no"}, policy.Fatal},
		{"an ACL", fromKafka(fmt.Errorf("reading: %w", kerr.TopicAuthorizationFailed)), policy.Fatal},
		{"a broker that hangs up", fromKafka(io.EOF), policy.Retriable},
		{"a fenced producer", fromKafka(kerr.ProducerFenced), policy.Retriable},
		{"a slow transaction", &retriableError{error: io.EOF, timedOut: true}, policy.TimedOut},
		{"the end of a hold", &retriableError{error: errHoldOver}, policy.HoldOver},
		{"a harness", fmt.Errorf("step: %w", bundle.ErrLost), policy.HarnessLost},
		{"the local store", &state.DamageError{}, policy.StoreDamaged},
	} {
		// Workers and the committer join their error with that of their clean-up.
		for _, err := range []error{c.err, errors.Join(c.err, nil)} {
			if got := causeOf(err); got != c.want {
				t.Errorf("%s: got cause %d, want %d", c.name, got, c.want)
			}
		}
	}
}

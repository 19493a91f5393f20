package process

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// setback is a failure that going back to the last commit may overcome.
type setback struct {
	error
	// timedOut is set if a transaction took longer than its time-out.
	timedOut bool
}

func (s *setback) Unwrap() error { return s.error }

// permanent has the answers of a broker that no retry changes.
var permanent = []error{
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.TransactionalIDAuthorizationFailed, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism,
	kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
	kerr.InvalidTransactionTimeout, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol,
	kerr.GroupMaxSizeReached, kerr.InvalidGroupID, kerr.UnsupportedVersion,
}

func isPermanent(err error) bool {
	for _, p := range permanent {
		if errors.Is(err, p) {
			return true
		}
	}
	return false
}

// fromKafka classifies the error of a conversation with Kafka.
func fromKafka(err error) error {
	if err == nil || isPermanent(err) {
		return err
	}
	return &setback{error: err}
}

// retry calls try until it reports that it is done, or ctx ends.
func retry(ctx context.Context, try func() (done bool, err error)) error {
	for tries := 0; ; tries++ {
		done, err := try()
		if done {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(min(backoff(tries), 200*time.Millisecond)):
		}
	}
}

package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// outageTimeout is how long a job that has reached its cluster waits for a broker or a leader to come back.
// Only tests change it.
var outageTimeout = time.Minute

// briefRetries leaves it to persist to decide how long to wait.
var briefRetries = kgo.RetryTimeout(time.Second)

// persist calls try until it succeeds, fails for good, or has failed for too long.
func persist(ctx context.Context, try func() error) error {
	var deadline time.Time
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		switch {
		case !transient(err):
			return err
		case deadline.IsZero():
			deadline = time.Now().Add(outageTimeout)
		case time.Now().After(deadline):
			return fmt.Errorf("a broker has been unreachable or unready for %v: %w", outageTimeout, err)
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

func transient(err error) bool {
	var network net.Error
	return kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err) || errors.As(err, &network) || errors.Is(err, io.EOF) || conn.IsLoginFailure(err)
}

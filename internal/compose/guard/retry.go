package guard

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weirstream/weir/internal/compose/witness"
)

// Retry is weir.Retry.
func Retry(attempts int, first, longest time.Duration) Option {
	return func(step *draft) error {
		if attempts < 1 || first < 0 || longest < first {
			return fmt.Errorf("weir.Retry(%d, %v, %v) needs at least one attempt, and pauses with 0 <= first <= longest", attempts, first, longest)
		}
		step.config.Retry = retryPolicy{Attempts: int64(attempts), First: first, Longest: longest}
		return nil
	}
}

// retryPolicy is zero for a step without Retry.
type retryPolicy struct {
	Attempts       int64
	First, Longest time.Duration
}

// pause is the longest time to wait after the given attempt, counted from one.
func (p retryPolicy) pause(attempt int64) time.Duration {
	if doublings := attempt - 1; p.First <= p.Longest>>doublings {
		return p.First << doublings
	}
	return p.Longest
}

// wait pauses after the given attempt, or until ctx ends.
func (p retryPolicy) wait(ctx context.Context, attempt int64) (pause time.Duration) {
	pause = p.pause(attempt)
	pause -= rand.N(pause/2 + 1)
	if witness.SkipsPauses(ctx) {
		return pause
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return pause
}

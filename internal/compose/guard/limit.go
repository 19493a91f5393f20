package guard

import (
	"fmt"
	"sync/atomic"
)

// MaxConsecutiveFailures is weir.MaxConsecutiveFailures.
func MaxConsecutiveFailures(n int) Option {
	return func(step *draft) error {
		if n < 0 {
			return fmt.Errorf("weir.MaxConsecutiveFailures(%d) is negative; use 0 for no limit", n)
		}
		step.config.Limit = failureLimit{Max: int64(n), ID: limitIDs.Add(1)}
		return nil
	}
}

// failureLimit has a zero Max for a step without a limit.
type failureLimit struct {
	Max int64
	ID  int64 // tells apart steps of one name, in other chains and pipelines
}

var (
	limitIDs atomic.Int64
	streaks  perStep[atomic.Int64]
)

// streak returns the step's count of consecutive failures, or nil if it needs none.
func (l failureLimit) streak(step string) *atomic.Int64 {
	if l.Max == 0 {
		return nil
	}
	return streaks.of(step, l.ID)
}

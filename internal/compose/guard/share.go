package guard

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// longestShareWindow bounds the memory of a step's outcomes, at a byte each.
const longestShareWindow = 1_000_000

// MaxFailureShare is weir.MaxFailureShare.
func MaxFailureShare(share float64, of int) Option {
	return func(step *draft) error {
		if valid := share >= 0 && share <= 1 && of >= 1 && of <= longestShareWindow; !valid { // NaN passes no comparison.
			return fmt.Errorf("weir.MaxFailureShare(%v, %d) needs a share from 0 to 1, of 1 to %d elements", share, of, longestShareWindow)
		}
		step.config.Share = shareLimit{}
		if share < 1 {
			step.config.Share = shareLimit{Max: share, Of: int64(of), ID: limitIDs.Add(1)}
		}
		return nil
	}
}

// shareLimit is zero for a step without a limit.
type shareLimit struct {
	Max float64
	Of  int64
	ID  int64 // as in failureLimit
}

var recentOutcomes perStep[outcomes]

// outcomes returns those of the step's last elements, or nil if it needs none.
func (l shareLimit) outcomes(step string) *outcomes {
	if l.Of == 0 {
		return nil
	}
	o := recentOutcomes.of(step, l.ID)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed == nil {
		o.most, o.failed = l.Max, make([]bool, l.Of)
	}
	return o
}

// outcomes is a ring that says which of a step's last elements have failed. It
// starts full of successes, so that one early failure is not a share of 100%.
type outcomes struct {
	failures atomic.Int64 // in the ring; written under mu

	mu     sync.Mutex
	most   float64
	failed []bool
	oldest int
}

func (o *outcomes) succeed() {
	// Turning a ring of successes changes nothing, so healthy goroutines share no lock.
	if o.failures.Load() != 0 {
		o.add(false)
	}
}

// fail returns an error, which wraps cause, if that failure is one too many.
func (o *outcomes) fail(cause error) error {
	failures := o.add(true)
	// A division gives exactly the share that a user writes: 0.29 * 100 is less than 29.
	if float64(failures)/float64(len(o.failed)) <= o.most {
		return nil
	}
	return fmt.Errorf("%d of the last %d elements failed, which is more than the MaxFailureShare of %v; the last error: %w", failures, len(o.failed), o.most, cause)
}

func (o *outcomes) add(failed bool) (failures int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	failures = o.failures.Load()
	if o.failed[o.oldest] {
		failures--
	}
	if failed {
		failures++
	}
	o.failed[o.oldest], o.oldest = failed, (o.oldest+1)%len(o.failed)
	o.failures.Store(failures)
	return failures
}

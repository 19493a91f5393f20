package guard

import "fmt"

// mostCalls is as many as a bundle of the default size has elements.
const mostCalls = 10_000

// Concurrent is weir.Concurrent, or weir.ConcurrentUnordered.
func Concurrent(n int, unordered bool) Option {
	return func(step *draft) error {
		if n < 1 || n > mostCalls {
			name := "Concurrent"
			if unordered {
				name = "ConcurrentUnordered"
			}
			return fmt.Errorf("weir.%s(%d) needs from 1 to %d calls at once; use 1 for one at a time", name, n, mostCalls)
		}
		step.config.Concurrency = Concurrency{}
		if n > 1 {
			step.config.Concurrency = Concurrency{Max: n, Unordered: unordered}
		}
		return nil
	}
}

// Concurrency is zero for a step that makes one call at a time.
type Concurrency struct {
	Max       int
	Unordered bool `json:",omitzero"`
}

// Calls is the most that the step makes at once.
func (c Concurrency) Calls() int { return max(c.Max, 1) }

package sim

import (
	"math/rand/v2"
	"time"
)

const slice = 100 * time.Millisecond

// stopwatch moves on with each reading, by a step that changes from time to time.
type stopwatch struct {
	rand          *rand.Rand
	elapsed, step time.Duration
}

func newStopwatch(seed uint64) *stopwatch { return &stopwatch{rand: rand.New(rand.NewPCG(seed, 0))} }

// Elapsed implements engine.Stopwatch.
func (w *stopwatch) Elapsed() time.Duration {
	if w.rand.IntN(10) == 0 {
		steps := [...]time.Duration{0, 0, time.Microsecond, slice / 20, slice / 2, 2 * slice, 20 * slice}
		w.step = steps[w.rand.IntN(len(steps))]
	}
	w.elapsed += w.step
	return w.elapsed
}

// Stopping implements engine.Stopwatch. The slot goes on all the same, as one does that is stopped and started.
func (w *stopwatch) Stopping() bool { return w.rand.IntN(8) == 0 }

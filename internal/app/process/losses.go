package process

import "sync"

const (
	// mostLosses is how often a slot may lose its harness without getting on. User code is probably the cause then.
	mostLosses = 4
	// provingCommits is how many commits show that a slot has got on. One would not: a
	// slot may commit for a timer or a source before it meets the fatal element again.
	provingCommits = 10
)

// losses counts, for each slot, the harnesses that were lost during its bundles.
// The commits of other slots say nothing of it, and in a stream there always are some.
type losses struct {
	mu     sync.Mutex
	bySlot map[int]int
}

func (l *losses) add(slot int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bySlot == nil {
		l.bySlot = map[int]int{}
	}
	l.bySlot[slot]++
}

func (l *losses) forgive(slot int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.bySlot, slot)
}

func (l *losses) exhausted() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, n := range l.bySlot {
		if n >= mostLosses {
			return true
		}
	}
	return false
}

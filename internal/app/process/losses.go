package process

import "sync"

// losses counts, for each slot, the harnesses that were lost during its bundles since it last made progress.
// The commits of other slots say nothing of that, and in a stream there always are some.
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

func (l *losses) reset(slot int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.bySlot, slot)
}

func (l *losses) most() (most int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, n := range l.bySlot {
		most = max(most, n)
	}
	return most
}

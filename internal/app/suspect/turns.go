package suspect

import (
	"context"
	"sync"
	"time"
)

// turns lets one call of a process be its only one. A slot is outside, among others or alone.
// No call is waited for without a limit, since it may be one that hangs.
type turns struct {
	// sole is full while a slot is alone, or waits for the others to leave.
	sole chan struct{}

	mu     sync.Mutex
	others int
	// closedUntil is when the others may enter, even if a slot is still alone.
	closedUntil time.Time
	closed      bool
	// changed is closed and replaced when the others may enter again, or the last of them has left.
	changed chan struct{}
}

func newTurns() turns { return turns{sole: make(chan struct{}, 1), changed: make(chan struct{})} }

// join enters among the others, unless ctx ends while a slot is alone.
func (t *turns) join(ctx context.Context) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.await(ctx, func() bool { return !t.closed })
	if t.closed && time.Now().Before(t.closedUntil) {
		return false
	}
	t.others++
	return true
}

func (t *turns) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.others--
	if t.others == 0 && t.closed {
		t.notify()
	}
}

// take makes the caller alone, unless ctx ends or another has been alone for too long.
func (t *turns) take(ctx context.Context, patience time.Duration) bool {
	for taken := false; !taken; {
		wait := t.leftToSole(patience)
		if wait <= 0 {
			return false
		}
		select {
		case t.sole <- struct{}{}:
			taken = true
		case <-time.After(wait):
		case <-ctx.Done():
			return false
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed, t.closedUntil = true, time.Now().Add(patience)
	t.await(ctx, func() bool { return t.others == 0 })
	t.closedUntil = time.Now().Add(patience)
	return true
}

// leftToSole is how long the call that is alone, or the next, may still keep the others waiting.
func (t *turns) leftToSole(patience time.Duration) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		return patience
	}
	return time.Until(t.closedUntil)
}

func (t *turns) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = false
	t.notify()
	<-t.sole
}

func (t *turns) notify() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// await is called with the lock, and waits without it.
func (t *turns) await(ctx context.Context, ready func() bool) {
	for !ready() && ctx.Err() == nil && time.Now().Before(t.closedUntil) {
		changed, limit := t.changed, time.After(time.Until(t.closedUntil))
		t.mu.Unlock()
		select {
		case <-changed:
		case <-limit:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
}

// seat is one slot's place in the turns. A slot that is abandoned inside a call gives it up from another goroutine.
type seat struct {
	turns *turns

	mu                  sync.Mutex
	among, alone, ended bool
}

// join lets a call that wants to be alone go first, even if the slot is already among the others.
// It reports false if ctx has ended that wait.
func (s *seat) join(ctx context.Context) bool {
	s.vacate(false)
	if !s.turns.join(ctx) {
		return false
	}
	s.occupy(&s.among)
	return true
}

// take reports whether the slot is alone.
func (s *seat) take(ctx context.Context, patience time.Duration) bool {
	s.mu.Lock()
	alone := s.alone
	s.mu.Unlock()
	if alone {
		return true
	}
	s.vacate(false)
	if !s.turns.take(ctx, patience) {
		return false
	}
	s.occupy(&s.alone)
	return true
}

func (s *seat) occupy(place *bool) {
	s.mu.Lock()
	*place = true
	ended := s.ended
	s.mu.Unlock()
	if ended {
		s.vacate(true)
	}
}

func (s *seat) vacate(forGood bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.among {
		s.turns.leave()
	}
	if s.alone {
		s.turns.release()
	}
	s.among, s.alone, s.ended = false, false, s.ended || forGood
}

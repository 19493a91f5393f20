package keyed

import (
	"context"
	"sync"

	"github.com/weirstream/weir/internal/compose/tree"
)

// Session lends a key's state to the user's code for one element or timer. That code may be
// called several times, and may run on after it was abandoned, so only its latest attempt has the state.
type Session struct {
	// Timer is the name of the timer that has fired.
	Timer string

	turn    *Turn
	element Element
	// State is read and written as of these event times.
	readAt, writeAt Time

	mu      sync.Mutex
	attempt int
	over    bool
}

// run keeps the changes of a call that has succeeded, and undoes any others.
func (s *Session) run(call func() (bool, error)) error {
	s.turn.State.Keep()
	succeeded, err := call()
	if !succeeded {
		s.turn.State.Undo()
	}
	return err
}

// End takes the state back from the user's code. It must follow the last attempt, and come before anything is emitted.
func (s *Session) End() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.over = true
}

// Access is how one instance of the user's struct reaches the state. Its cells and timers share it.
type Access struct {
	session *Session
	attempt int
}

// Begin starts an attempt, with the state as it was before any earlier one.
func (a *Access) Begin(ctx context.Context, s *Session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over || ctx.Err() != nil && s.attempt > 0 {
		// It was abandoned before its goroutine ran, and a later attempt may have the state.
		return context.DeadlineExceeded
	}
	s.turn.State.Undo()
	s.attempt++
	a.session, a.attempt = s, s.attempt
	return nil
}

// End follows the attempt.
func (a *Access) End() { a.session = nil }

// with runs use on the state. It panics unless the attempt is the one that counts.
func (a *Access) with(use func(*Session, *tree.Tree)) {
	if a == nil || a.session == nil {
		panic("state and timers can be used only while a pipeline runs Process or OnTimer, and only from an exported field of a weir.KeyedFn's own struct")
	}
	s := a.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over || s.attempt != a.attempt {
		panic("state or a timer was used by a call that had been abandoned after its Timeout")
	}
	use(s, &s.turn.State)
}

package process

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/model/metric"
)

// stopGrace is how long slots may take to commit when the process stops, and user code to notice a cancellation.
const stopGrace = 5 * time.Second

// session is the process's slots and producer from one failed commit to the
// next. Nothing is ever undone: a new session starts from what Kafka holds,
// which also settles a commit whose outcome was unknown.
type session struct {
	members *membership
	log     *slog.Logger
	start   func(context.Context, *lease) *worker
	workers map[*lease]*worker

	stopping bool
	// stopped gets the metrics of each slot that ends because the session is stopping.
	stopped metric.Set
	result  metric.Set
}

// run keeps a worker for each lease while commit runs beside them. It
// returns the job's metrics if that has finished, and nil if ctx has stopped it.
func (s *session) run(ctx context.Context, commit func(context.Context) error) (metric.Set, error) {
	// The end of ctx asks for a last commit, so it must not end the work itself.
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	commitErr := make(chan error, 1)
	var committing sync.WaitGroup
	committing.Go(func() { commitErr <- guarded("the committer", func() error { return commit(work) }) })

	err := s.supervise(work, ctx.Done(), commitErr)
	cancel()
	s.abandonAll()
	committing.Wait()
	if len(commitErr) > 0 {
		// Cancelling makes a commit fail, which is no news. A panic is.
		if panicked, ok := errors.AsType[*panicError](<-commitErr); ok {
			return s.result, panicked
		}
	}
	if _, retriable := err.(*retriableError); retriable && s.result != nil { //nolint:errorlint // A wrapped one comes with a worse error.
		err = nil // The job's end is committed, whatever became of the other slots' last epochs.
	}
	return s.result, err
}

func (s *session) supervise(ctx context.Context, stop <-chan struct{}, commitErr <-chan error) error {
	var deadline <-chan time.Time
	for {
		if err := s.reconcile(ctx); err != nil {
			return err
		}
		if s.stopping && len(s.workers) == 0 {
			return nil
		}
		if s.stopping && deadline == nil {
			deadline = time.After(stopGrace)
		}
		select {
		case <-s.members.changed:
		case <-stop:
			s.stopping, stop = true, nil
		case <-deadline:
			s.log.Warn("stopping without the last epoch of some slots; their next owner will redo it", "slots", len(s.workers))
			return nil
		case err := <-commitErr:
			return err
		case err := <-s.members.failed:
			return err
		}
	}
}

// reconcile makes the workers match the leases.
func (s *session) reconcile(ctx context.Context) error {
	// Taken before the workers are checked, so that a slot's old worker is cut off before its new one starts.
	leases := s.members.current()
	for l, w := range s.workers {
		switch {
		case !s.members.holds(l):
			w.abandon()
			delete(s.workers, l)
		case closed(w.exited):
			delete(s.workers, l)
			if w.outcome.result != nil {
				s.result, s.stopping = w.outcome.result, true
			}
			if s.stopping {
				s.stopped.Merge(w.outcome.metrics)
			}
			if w.outcome.err != nil {
				return w.outcome.err
			}
		}
	}
	for _, l := range leases {
		w, leaving := s.workers[l], s.stopping || closed(l.revoking)
		switch {
		case w == nil && leaving:
			l.release()
		case !s.members.holds(l):
		case w == nil:
			s.workers[l] = s.start(ctx, l)
		case leaving:
			w.stop()
		}
	}
	return nil
}

func (s *session) abandonAll() {
	for _, w := range s.workers {
		w.abandon()
	}
	deadline, cancel := context.WithTimeout(context.Background(), revocationGrace)
	defer cancel()
	for _, w := range s.workers {
		select {
		case <-w.exited:
		case <-deadline.Done():
		}
	}
}

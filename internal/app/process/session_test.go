package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/model/metric"
)

type unwatched struct{}

func (unwatched) Assigned(int, []int32) {}
func (unwatched) Lost([]int32)          {}
func (unwatched) Evicted()              {}

// scene is a session with no Kafka and no slots, on synctest's clock. The test plays the group and the workers.
type scene struct {
	t       *testing.T
	session *session
	stop    context.CancelFunc
	// commitErr ends the committer.
	commitErr chan error

	mu      sync.Mutex
	events  []string
	workers map[int]*worker
	ended   bool
	result  metric.Set
	err     error
}

func play(t *testing.T, script func(*scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{t: t, commitErr: make(chan error), workers: map[int]*worker{}}
		s.session = &session{
			members: newMembership("shop", 4, unwatched{}), log: slog.New(slog.DiscardHandler),
			start: s.startWorker, workers: map[*lease]*worker{}, stopped: metric.Set{},
		}
		var ctx context.Context
		ctx, s.stop = context.WithCancel(t.Context())
		go func() {
			result, err := s.session.run(ctx, s.commit)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.result, s.err, s.ended = result, err, true
		}()
		script(s)
		s.stop()
		time.Sleep(time.Minute)
	})
}

func (s *scene) commit(ctx context.Context) error {
	select {
	case err := <-s.commitErr:
		return err
	case <-ctx.Done():
		return nil
	}
}

func (s *scene) startWorker(_ context.Context, l *lease) *worker {
	note := func(what string) func() {
		return sync.OnceFunc(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.events = append(s.events, fmt.Sprint(what, " ", l.slot))
		})
	}
	note("start")()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.workers[l.slot] = &worker{stop: note("stop"), abandon: note("abandon"), exited: make(chan struct{})}
	return s.workers[l.slot]
}

// assign gives the process a new lease on a slot, in place of any that it had.
func (s *scene) assign(slot int) *lease {
	m, l := s.session.members, newLease(slot, "member")
	m.mu.Lock()
	m.leases[slot] = l
	m.mu.Unlock()
	m.notify()
	synctest.Wait()
	return l
}

func (s *scene) exit(slot int, outcome slotOutcome) {
	s.workers[slot].outcome = outcome
	close(s.workers[slot].exited)
	s.session.members.notify()
}

// expect checks what the session has done to its workers since the last call.
func (s *scene) expect(want ...string) {
	s.t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.events, want) {
		s.t.Errorf("the session did %q, want %q", s.events, want)
	}
	s.events = nil
}

// hasEndedAfter lets time pass, and tells whether the session has ended by then.
func (s *scene) hasEndedAfter(d time.Duration) bool {
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

func TestASlotsOldWorkerIsCutOffBeforeItsNewOneStarts(t *testing.T) {
	play(t, func(s *scene) {
		s.assign(2)
		s.expect("start 2")
		s.assign(2)
		s.expect("abandon 2", "start 2")
	})
}

func TestARevokedSlotIsReleasedOnceItsWorkerHasCommitted(t *testing.T) {
	play(t, func(s *scene) {
		l := s.assign(0)
		go s.session.members.revoked(context.Background(), nil, map[string][]int32{"shop-shuffle": {0}})
		s.expect("start 0", "stop 0")
		if closed(l.released) || !s.session.members.holds(l) {
			s.t.Error("the slot was given up while its worker ran")
		}
		s.exit(0, slotOutcome{})
		s.expect()
		if !closed(l.released) || s.session.members.holds(l) {
			s.t.Error("the slot was kept after its worker had ended")
		}
	})
}

func TestARevokedSlotThatDoesNotCommitInTimeIsAbandoned(t *testing.T) {
	play(t, func(s *scene) {
		s.assign(0)
		go s.session.members.revoked(context.Background(), nil, map[string][]int32{"shop-shuffle": {0}})
		time.Sleep(revocationGrace - time.Nanosecond)
		s.expect("start 0", "stop 0")
		time.Sleep(time.Nanosecond)
		s.expect("abandon 0")
	})
}

var orders = metric.Key{Kind: metric.Counter, Step: "Parse", Name: "orders"}

func TestAStopWaitsForTheLastCommitsAndKeepsTheirMetrics(t *testing.T) {
	play(t, func(s *scene) {
		s.assign(1)
		s.stop()
		s.expect("start 1", "stop 1")
		if s.hasEndedAfter(stopGrace / 2) {
			s.t.Fatal("the session ended before its worker")
		}
		s.exit(1, slotOutcome{metrics: metric.Set{orders: {Sum: 7}}})
		if !s.hasEndedAfter(0) || s.err != nil || s.result != nil || s.session.stopped[orders].Sum != 7 {
			s.t.Errorf("got the result %v, the metrics %v and the error %v", s.result, s.session.stopped, s.err)
		}
	})
}

func TestAStopLeavesAStuckWorkerBehind(t *testing.T) {
	play(t, func(s *scene) {
		s.assign(1)
		s.stop()
		if !s.hasEndedAfter(stopGrace+revocationGrace) || s.err != nil {
			s.t.Errorf("the session goes on, or has the error %v", s.err)
		}
		s.expect("start 1", "stop 1", "abandon 1")
	})
}

func TestAFailedCommitAbandonsTheWorkers(t *testing.T) {
	play(t, func(s *scene) {
		s.assign(3)
		s.commitErr <- errLeaseLost
		s.expect("start 3", "abandon 3")
		if !s.hasEndedAfter(revocationGrace) || !errors.Is(s.err, errLeaseLost) {
			s.t.Errorf("the session goes on, or has the error %v", s.err)
		}
	})
}

func TestTheJobsEndInOneSlotStopsTheOthers(t *testing.T) {
	play(t, func(s *scene) {
		s.assign(0)
		s.assign(1)
		s.exit(0, slotOutcome{result: metric.Set{orders: {Sum: 9}}})
		s.expect("start 0", "start 1", "stop 1")
		s.exit(1, slotOutcome{err: &retriableError{error: errLeaseLost}})
		if !s.hasEndedAfter(0) || s.err != nil || s.result[orders].Sum != 9 {
			s.t.Errorf("got the result %v and the error %v", s.result, s.err)
		}
	})
}

package process

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/status/monitor"
)

func requirePanicError(t *testing.T, err error, who string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), who+" panicked") || !strings.Contains(err.Error(), "goroutine ") || causeOf(err) != policy.Fatal {
		t.Errorf("got %v, want an error that ends the run, names %s and has the stack", err, who)
	}
}

func TestAPanicInTheCommitterEndsTheRun(t *testing.T) {
	for name, stopping := range map[string]bool{"at work": false, "while the run stops": true} {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			s := &session{members: newMembership("shop", 1, unwatched{})}
			_, err := s.run(ctx, func(ctx context.Context) error {
				if stopping {
					stop()
					<-ctx.Done()
				}
				panic("a bug")
			})
			requirePanicError(t, err, "the committer")
		})
	}
}

func TestAPanicInAReaderReachesItsSlot(t *testing.T) {
	polls := make(chan fetched)
	go feedFrom(t.Context(), &reader{topic: "orders"}, polls, func(got fetched) fetched { return got })
	requirePanicError(t, (<-polls).err, "the reader of topic orders")
}

type panickingWatcher struct{ unwatched }

func (panickingWatcher) Evicted()     { panic("a bug") }
func (panickingWatcher) Lost([]int32) { panic("a bug") }

func TestAPanicInARebalanceEndsTheRunAndStillEndsTheLeases(t *testing.T) {
	m := newMembership("shop", 1, panickingWatcher{})
	m.leases[0] = newLease(0, "member")
	m.guard(m.evicted)(t.Context(), nil, map[string][]int32{"shop-shuffle": {0}})
	requirePanicError(t, <-m.failed, "a rebalance")
	if len(m.current()) > 0 {
		t.Error("the process could still commit for the slot that it has lost")
	}
}

func TestAPanicInAChoreEndsTheRun(t *testing.T) {
	// With no disk, the first chore that looks at it panics.
	p := &process{
		job: Job{Monitor: monitor.New(false)}, opts: config.Options{SessionTimeout: time.Millisecond},
		log: slog.New(slog.DiscardHandler), members: newMembership("shop", 1, unwatched{}),
	}
	p.trimmer, p.clients.memory, p.follows = &trimmer{}, &memory{}, newFollows("", 0, nil, p.job.Monitor, p.log)
	defer p.startChores(t.Context())()
	requirePanicError(t, <-p.members.failed, "the removal of moved slots")
}

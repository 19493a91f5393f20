package process

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/state"
)

const (
	// patience is how long sessions may fail one after another, with no commit, before the process gives up.
	patience = 5 * time.Minute
	// longestTransaction is the most that a broker allows by default.
	longestTransaction = 15 * time.Minute
	smallestBudget     = 1 << 20
	// An epoch's state changes are in memory twice while it commits, so a lone slot does not take the whole budget.
	largestBudget = 20 << 20
)

// process is one copy of an application.
type process struct {
	Config
	admin   *kgo.Client
	topics  topics
	users   userTopics
	members *membership
	trimmer trimmer
	losses  losses

	budget int // of one slot's epoch
	// probation is how long commits must succeed before eased transactions return to the usual.
	probation time.Duration
	eased     bool // by a smaller budget or a longer time-out
	commits   atomic.Int64
	worked    atomic.Bool
	// stopped has the metrics of the slots that the process had when it was stopped.
	stopped metric.Set
}

// Outcome is how a run ended.
type Outcome struct {
	// Finished is set if the job has reached its end. Otherwise the context stopped this process.
	Finished bool
	// Worked is set if a slot of this process sent anything, as each does when it
	// finishes. Commits would not tell: a finished slot may yet read the others' last words.
	Worked bool
	// Metrics are those of the whole job if it has finished, and otherwise those of this process's slots.
	Metrics metric.Set
}

// Run takes part in an application until its job finishes or fails, or until
// ctx ends, upon which it commits what it has and leaves the group.
func Run(ctx context.Context, cfg Config) (Outcome, error) {
	p := &process{Config: cfg, stopped: metric.Set{}, probation: patience}
	var err error
	if p.admin, err = conn.Connect(ctx, p.Cluster, p.clientOptions()...); err == nil {
		defer p.admin.Close()
		if p.users, err = p.inspectUserTopics(ctx); err == nil {
			p.topics, err = ensureTopics(ctx, p.admin, &cfg)
		}
	}
	if closed(ctx.Done()) {
		return Outcome{}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	p.Slots = p.topics.state.Partitions
	p.budget = p.fullBudget()

	if p.members, err = join(&p.Config, p.topics.shuffle.Name); err != nil {
		return Outcome{}, err
	}
	chores, endChores := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { p.keepHouse(chores) })
	if p.Monitor.Watched() {
		background.Go(func() { p.keepSurveying(chores) })
	}

	metrics, err := p.runSessions(ctx)
	p.Monitor.End(metrics != nil, err)

	endChores()
	background.Wait()
	background.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revocationGrace)
		defer cancel()
		p.trim(ctx)
	})
	p.members.leave()
	background.Wait()
	if metrics == nil {
		return Outcome{Worked: p.worked.Load(), Metrics: p.stopped}, err
	}
	return Outcome{Finished: true, Worked: p.worked.Load(), Metrics: metrics}, err
}

func (p *process) runSessions(ctx context.Context) (metric.Set, error) {
	failingSince, rebuilt, timeout := time.Now(), false, p.TransactionTimeout
	for failures := 0; ; failures++ {
		commits, started := p.commits.Load(), time.Now()
		metrics, err := p.runSession(ctx)
		if damage, ok := errors.AsType[*state.DamageError](err); ok && !rebuilt {
			if err := p.Disk.Discard(damage); err != nil {
				return nil, fmt.Errorf("rebuilding the local store: %w", err)
			}
			rebuilt = true // A disk that damages the new store too is no place to go on.
			continue
		}
		failure, ok := errors.AsType[*setback](err)
		lost := errors.Is(err, bundle.ErrLost)
		if lost {
			failure = &setback{error: err}
		} else if !ok {
			return metrics, err
		}
		if failures == 0 || p.commits.Load() > commits || time.Since(started) > patience {
			failures, failingSince = 0, time.Now()
		}
		if errors.Is(err, errRecovered) {
			p.budget, p.TransactionTimeout, p.eased = p.fullBudget(), timeout, false
			p.probation *= 2 // They may be needed for good.
		}
		if lost && p.losses.exhausted() {
			return nil, fmt.Errorf("giving up after %d attempts: %w", mostLosses, err)
		}
		if failure.timedOut && !p.easeTransactions(failures) || time.Since(failingSince) > patience+2*p.TransactionTimeout {
			return nil, fmt.Errorf("giving up after %d attempts: %w", failures+1, err)
		}
		if closed(ctx.Done()) {
			return nil, nil
		}
		if err := p.checkSinks(ctx); err != nil {
			return nil, err
		}
		p.Monitor.Aborted(err)
		p.Log.Warn("going back to the last commit", "cause", err)
		select {
		case <-ctx.Done():
			return nil, nil
		case <-time.After(backoff(failures)):
		}
	}
}

func (p *process) fullBudget() int {
	return min(max(p.EpochBytes/p.Slots, smallestBudget), p.EpochBytes, largestBudget)
}

// errRecovered ends a session that has eased transactions and works well. A longer
// time-out that outlived its outage would slow every later hand-over.
var errRecovered = errors.New("commits succeed again, so the usual transaction time-out and size return")

// easeTransactions answers a time-out with smaller epochs and, if that was not enough, with more time.
func (p *process) easeTransactions(failures int) bool {
	switch {
	case failures == 0:
		p.budget = max(p.budget/2, min(p.budget, smallestBudget))
	case p.TransactionTimeout < longestTransaction:
		p.TransactionTimeout = min(2*p.TransactionTimeout, longestTransaction)
	default:
		return false
	}
	p.eased = true
	return true
}

// Package sim runs all the slots of a plan on one goroutine, against a model of
// Kafka and a clock that it owns. The seed alone decides the order of events.
package sim

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state/hashlog"
	"github.com/weirstream/weir/internal/wire"
)

// Config describes a simulation. Limits that are zero get roomy defaults.
type Config struct {
	Plan    *plan.Plan
	Harness bundle.Harness
	Slots   int
	Seed    uint64

	Budget, BundleSize, CacheBytes, InboxLimit int
	// Slow makes the user's code seem slow now and then, as the seed decides.
	Slow bool
	// Mixed is engine.Config.Mixed.
	Mixed func() bool
	// Relays says whether a slot should begin to relay its marks. By default more than four slots do, with no RelayInterval.
	Relays        func(c *Cluster, slot int) bool
	RelayInterval time.Duration
	// MaxSteps turns a job that never ends into ErrEndless.
	MaxSteps int

	// StateDir, if not empty, is an empty directory in which the slots get real local
	// stores, whose logs have LogOptions. Otherwise their stores are in memory.
	StateDir   string
	LogOptions hashlog.Options

	// Input is what producers write to the user's topics, in the order of time.
	Input []Arrival
	// DrainAfter, if not zero, is the number of commits after which a drain is requested. A job that comes to rest sooner gets it then.
	DrainAfter int
	// OnCommit, if not nil, is called after every commit.
	OnCommit func(*Cluster)
	// Deploys, if not nil, makes every fourth fault a deploy, and says of what.
	Deploys func(*Cluster, *rand.Rand) Change

	// Log and TimerTime are those of engine.Config. Both may be nil.
	Log       *slog.Logger
	TimerTime func(window.Time) window.Time
}

// Cluster is the slots of one application and their topics.
type Cluster struct {
	// Config has its defaults filled in, and of its Input what is still to come.
	Config Config
	Now    window.Time
	// Faults counts the faults that have happened, by kind.
	Faults [FaultKinds]int
	// Recovered counts the starts that went on from the store of a process that had crashed,
	// and Rebuilt those that had to read a changelog from its beginning.
	Recovered, Rebuilt int
	// TakenOver counts the starts that went on from what a standby had read.
	TakenOver int
	// Commits counts those of all slots.
	Commits int
	// Backlogged counts the commits that have stored a stage's backlog.
	Backlogged int
	// Summaries counts those that the hub has committed.
	Summaries int
	// Migrations counts the deploys that have changed what is stored, and Refused those of Config.Deploys that could not.
	Migrations, Refused int

	// replicas has the slots, and partitions those and the ones that were given up.
	replicas, partitions []*replica
	topics               map[string]*Topic
	rand                 *rand.Rand
	// slowUntil has, by partition number, the time before which no record is fetched.
	slowUntil map[int32]window.Time
	// disturbed is the time of the last arrival or fault.
	disturbed window.Time
	// manual, if not nil, brings the sources their records and takes those of the sinks.
	manual *Manual
}

// New returns a cluster that has not started.
func New(cfg Config) *Cluster {
	cfg.Budget, cfg.BundleSize = cmp.Or(cfg.Budget, 1<<20), cmp.Or(cfg.BundleSize, 1000)
	cfg.CacheBytes, cfg.InboxLimit = cmp.Or(cfg.CacheBytes, 1<<20), cmp.Or(cfg.InboxLimit, 64<<20)
	cfg.MaxSteps, cfg.Log = cmp.Or(cfg.MaxSteps, 1_000_000), cmp.Or(cfg.Log, quiet)
	if cfg.Relays == nil {
		cfg.Relays = func(c *Cluster, _ int) bool { return c.Config.Slots > 4 }
	}
	c := &Cluster{Config: cfg, topics: map[string]*Topic{}, slowUntil: map[int32]window.Time{}, rand: rand.New(rand.NewPCG(cfg.Seed, 0))}
	for i := range cfg.Slots {
		c.replicas = append(c.replicas, newReplica(c, i))
	}
	c.partitions = c.replicas
	later := map[string]bool{}
	for _, a := range cfg.Input {
		if later[a.Topic] = later[a.Topic] || a.Creates > 0; !later[a.Topic] {
			c.Topic(a.Topic, int(a.Partition)+1)
		}
	}
	return c
}

var quiet = slog.New(slog.DiscardHandler)

// ErrEndless reports slots that were still busy after Config.MaxSteps.
var ErrEndless = errors.New("the slots never came to rest")

// Settle runs without faults until nothing is left to do at the present time.
// It leaves out the given slots, as if they had stalled.
func (c *Cluster) Settle(ctx context.Context, stalled ...int) error {
	skip := map[int]bool{}
	for _, i := range stalled {
		skip[i] = true
	}
	c.setClock(c.Now)
	for range c.Config.MaxSteps {
		busy := false
		for _, r := range c.replicas {
			if skip[r.index] || r.idle() {
				continue
			}
			busy = true
			if err := r.work(ctx, func() int { return math.MaxInt }); err != nil {
				return err
			}
			if err := errors.Join(r.cut(), r.commit(true)); err != nil {
				return err
			}
		}
		if !busy {
			return nil
		}
	}
	return ErrEndless
}

// Crash drops what a slot has not committed. It starts again with its next work.
func (c *Cluster) Crash(ctx context.Context, slot int) error { return c.replicas[slot].crash(ctx) }

// Progress returns a slot's watermarks as of its last commit.
func (c *Cluster) Progress(slot int) []wire.Progress { return c.replicas[slot].progress }

// Backlog is the size of the records that a slot has not consumed.
func (c *Cluster) Backlog(slot int) int { return c.replicas[slot].unread }

// PeakBacklog is the most that Backlog has ever been.
func (c *Cluster) PeakBacklog(slot int) int { return c.replicas[slot].peakUnread }

// Sent counts the records that were ever committed to any inbox.
func (c *Cluster) Sent() int {
	count := 0
	for _, r := range c.replicas {
		count += len(r.inbox)
	}
	return count
}

// Metrics adds up what the slots have committed so far.
func (c *Cluster) Metrics() metric.Set {
	total := metric.Set{}
	for _, r := range c.replicas {
		total.Merge(r.metrics)
	}
	return total
}

// State returns the entries that a slot's changelog has after compaction.
func (c *Cluster) State(slot int) map[string][]byte { return c.replicas[slot].entries() }

func (r *replica) entries() map[string][]byte {
	entries := map[string][]byte{}
	for _, e := range r.changelog {
		entries[string(e.Key)] = e.Value
		if e.Value == nil {
			delete(entries, string(e.Key))
		}
	}
	return entries
}

// Close tears down the user code of all slots, and closes their stores.
func (c *Cluster) Close(ctx context.Context) error {
	var err error
	for _, r := range c.replicas {
		err = errors.Join(err, r.crash(ctx), r.standby.exit(false))
		r.standby.offset = 0 // Its latest writes may be lost.
	}
	return err
}

// Package sim runs all the slots of a plan on one goroutine, against a model of
// Kafka and a clock that it owns. The seed alone decides the order of events.
package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"

	"github.com/weirstream/weir/internal/bundle"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/metric"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/window"
)

// Config describes a simulation. Limits that are zero get roomy defaults.
type Config struct {
	Plan    *plan.Plan
	Harness bundle.Harness
	Slots   int
	Seed    uint64

	Budget, BundleSize, CacheBytes, InboxLimit int
}

// Cluster is the slots of one application and their topics.
type Cluster struct {
	Config
	Now      window.Time
	replicas []*replica
	topics   map[string]*Topic
	rand     *rand.Rand
}

// New returns a cluster that has not started.
func New(cfg Config) *Cluster {
	cfg.Budget, cfg.BundleSize = cmp.Or(cfg.Budget, 1<<20), cmp.Or(cfg.BundleSize, 1000)
	cfg.CacheBytes, cfg.InboxLimit = cmp.Or(cfg.CacheBytes, 1<<20), cmp.Or(cfg.InboxLimit, 64<<20)
	c := &Cluster{Config: cfg, topics: map[string]*Topic{}, rand: rand.New(rand.NewPCG(cfg.Seed, 0))}
	for i := range cfg.Slots {
		c.replicas = append(c.replicas, newReplica(c, i))
	}
	return c
}

var quiet = slog.New(slog.DiscardHandler)

// maxSteps turns a job that never ends into an error.
const maxSteps = 1_000_000

// Settle runs without faults until nothing is left to do at the present time.
// It leaves out the given slots, as if they had stalled.
func (c *Cluster) Settle(ctx context.Context, stalled ...int) error {
	skip := map[int]bool{}
	for _, i := range stalled {
		skip[i] = true
	}
	for range maxSteps {
		busy := false
		for _, r := range c.replicas {
			if skip[r.index] || r.idle() {
				continue
			}
			busy = true
			if err := errors.Join(r.work(ctx, func() int { return math.MaxInt }), r.cut(), r.commit(true)); err != nil {
				return err
			}
		}
		if !busy {
			return nil
		}
	}
	return errors.New("the slots never came to rest")
}

// Run takes the job to its end, one random event at a time, and returns its
// metrics. About one event in faultEvery is a fault, until maxFaults have happened.
func (c *Cluster) Run(ctx context.Context, faultEvery, maxFaults int) (metric.Set, error) {
	for range maxSteps {
		r := c.replicas[c.rand.IntN(c.Slots)]
		if r.result != nil {
			return r.result, c.Close(ctx)
		}
		var err error
		switch {
		case maxFaults > 0 && c.rand.IntN(faultEvery) == 0:
			maxFaults--
			err = c.fault(ctx, r)
		case r.idle():
			err = c.passTime()
		default:
			err = c.step(ctx, r)
		}
		if err != nil {
			return nil, fmt.Errorf("seed %d, slot %d: %w", c.Seed, r.index, err)
		}
	}
	return nil, fmt.Errorf("seed %d: the job never ended", c.Seed)
}

func (c *Cluster) step(ctx context.Context, r *replica) error {
	switch c.rand.IntN(8) {
	case 0, 1:
		return r.cut()
	case 2, 3:
		return r.commit(true)
	case 4:
		r.save()
		return nil
	}
	return r.work(ctx, func() int { return c.rand.IntN(4) })
}

func (c *Cluster) fault(ctx context.Context, r *replica) error {
	var err error
	switch c.rand.IntN(4) {
	case 0: // The commit succeeds, but its reply is lost.
		err = r.commit(false)
	case 1: // The slot moves to a process that has none of its state.
		r.loseDisk()
	case 2: // It moves back to a process that had it some time ago.
		r.swapDisk()
	}
	return errors.Join(err, r.crash(ctx))
}

// passTime moves the clock to the next wake-up, if all slots are waiting for one.
func (c *Cluster) passTime() error {
	next := window.MaxTime
	for _, r := range c.replicas {
		if !r.idle() || r.result != nil {
			return nil
		}
		next = min(next, r.slot.WakeAt())
	}
	if next == window.MaxTime {
		return fmt.Errorf("the job is stuck: %+v", c.Progress(0))
	}
	c.Now = next
	return nil
}

// Crash drops what a slot has not committed. It starts again with its next work.
func (c *Cluster) Crash(ctx context.Context, slot int) error { return c.replicas[slot].crash(ctx) }

// Progress returns a slot's watermarks as of its last commit.
func (c *Cluster) Progress(slot int) []engine.Progress { return c.replicas[slot].progress }

// Backlog is the size of the records that a slot has not consumed.
func (c *Cluster) Backlog(slot int) int {
	r, size := c.replicas[slot], 0
	for _, record := range r.inbox[r.position:] {
		size += len(record)
	}
	return size
}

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
func (c *Cluster) State(slot int) map[string][]byte {
	entries := map[string][]byte{}
	for _, e := range c.replicas[slot].changelog {
		if entries[string(e.Key)] = e.Value; e.Value == nil {
			delete(entries, string(e.Key))
		}
	}
	return entries
}

// Close tears down the user code of all slots.
func (c *Cluster) Close(ctx context.Context) error {
	var err error
	for _, r := range c.replicas {
		err = errors.Join(err, r.crash(ctx))
	}
	return err
}

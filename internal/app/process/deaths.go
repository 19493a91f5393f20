package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/app/suspect"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// deathWatch connects package suspect to Kafka and to the state directory, for all of a process's slots.
type deathWatch struct {
	copy    *suspect.Copy
	namer   bundle.Namer
	plan    *plan.Plan
	disk    *state.Disk
	members *membership
	log     *slog.Logger

	// client writes to the changelogs outside of transactions, since a note must be there before the work that it is about.
	client *kgo.Client
	topic  string
	// releasing has the slots whose last note may not yet be written.
	releasing sync.WaitGroup
}

// newDeathWatch returns nil if user code cannot kill the process, or if nothing would outlast that.
func (p *process) newDeathWatch() (*deathWatch, error) {
	namer, inProcess := p.job.Harness.(bundle.Namer)
	if !inProcess || !p.opts.Lasting() {
		return nil, nil
	}
	client, err := p.clients.open(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	return &deathWatch{
		copy: suspect.NewCopy(p.opts.DeathsToConvict, p.log), namer: namer, plan: p.job.Plan, disk: p.disk, members: p.members, log: p.log,
		client: client, topic: p.topics.State.Name,
	}, err
}

// close must come before the process leaves its group, and after its last session.
func (d *deathWatch) close() {
	if d != nil {
		d.releasing.Wait()
		d.client.Close()
	}
}

func (d *deathWatch) sender(l *lease) suspect.Send {
	return func(key string, value []byte) <-chan error {
		outcome := make(chan error, 1)
		if !d.members.holds(l) {
			outcome <- &retriableError{error: errLeaseLost} // The next owner's notes must stay the last.
			return outcome
		}
		r := &kgo.Record{Topic: d.topic, Partition: int32(l.slot), Key: []byte(key)}
		if value != nil {
			r.Value = wire.AppendChange(nil, value)
		}
		d.client.Produce(context.Background(), r, func(_ *kgo.Record, err error) {
			if err != nil {
				err = fromKafka(fmt.Errorf("writing to topic %s, partition %d: %w", d.topic, l.slot, err))
			}
			outcome <- err
		})
		return outcome
	}
}

// slotCare is one owner's part in that. Its methods do nothing if it is nil.
type slotCare struct {
	watch *suspect.Watch
	trail *state.Trail
	// splits is set if the plan has a splittable DoFn.
	splits bool
	// release ends the watch, and returns once that is written or has taken too long.
	release func()
}

// open starts the care for a restored slot. It is released when leaving ends, even if the slot is then inside a call; but see whileWatched.
func (d *deathWatch) open(leaving context.Context, l *lease, view *state.View) (*slotCare, error) {
	if d == nil {
		return nil, nil
	}
	trail, err := d.disk.OpenTrail(l.slot, wire.TrailSize+len(d.copy.ID()))
	if err != nil {
		return nil, err
	}
	copy(trail.Memory[wire.TrailSize:], d.copy.ID())
	c := &slotCare{trail: trail, splits: slices.ContainsFunc(d.plan.Ops, func(op *plan.Op) bool {
		stage, ok := op.Spec.(*plan.Stage)
		return ok && stage.Splittable
	})}
	d.releasing.Add(1)
	watched, unwatch := whileWatched(leaving, l.revoking)
	c.watch, err = d.copy.Open(watched, suspect.Slot{Number: l.slot, State: view, Send: d.sender(l), Last: d.lastCall(trail.Last)})
	c.release = sync.OnceFunc(func() {
		defer d.releasing.Done()
		defer unwatch()
		ctx, cancel := context.WithTimeout(context.Background(), revocationGrace)
		defer cancel()
		if err := c.watch.Release()(ctx); err != nil {
			d.log.Debug("the slot's next owner will take this one for dead", "slot", l.slot, "cause", err)
		}
	})
	context.AfterFunc(watched, c.release)
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// whileWatched ends with leaving or, if the slot only moves to another copy, half the time for that later.
//
// A stopping slot still ends its bundle, and a death after the release counts against nothing. That would be
// no rare case: a copy that has died comes back for its slots just as their new owner reaches the deadly element.
func whileWatched(leaving context.Context, revoking <-chan struct{}) (context.Context, context.CancelFunc) {
	watched, unwatch := context.WithCancel(context.WithoutCancel(leaving))
	context.AfterFunc(leaving, func() {
		if closed(revoking) {
			pause(watched, revocationGrace/2)
		}
		unwatch()
	})
	return watched, unwatch
}

// lastCall reads a trail and the id behind it, which another pipeline may have left.
func (d *deathWatch) lastCall(left []byte) *suspect.LastCall {
	if len(left) < wire.TrailSize {
		return nil
	}
	trail := (*wire.Trail)(left)
	id, step, start := trail.Read()
	if trail.Kind() == wire.AwaitedInput {
		start = nil // The death may have been that of any call.
	}
	for _, op := range d.plan.Ops {
		if stage, ok := op.Spec.(*plan.Stage); ok && op.ID == id && step >= 0 && step < len(stage.Steps) {
			return &suspect.LastCall{Owner: string(left[wire.TrailSize:]), Step: stage.Steps[step], Name: d.namer.Name(stage, start), Start: start}
		}
	}
	return nil
}

// openTrail returns one that outlasts the process, if anything does. It is valid until close.
func (c *slotCare) openTrail() *wire.Trail {
	if c == nil {
		return new(wire.Trail)
	}
	return (*wire.Trail)(c.trail.Memory)
}

// prepare comes before each round.
func (c *slotCare) prepare(trail *wire.Trail, now time.Time) engine.Care {
	care := engine.Care{Trail: trail}
	if c == nil {
		return care
	}
	c.watch.Review(now)
	if c.watch.Careful() {
		care.Watcher, care.OnlyCommitted, care.Holding = c.watch, c.watch.Strict(), now.Before(c.watch.HeldUntil())
	}
	return care
}

// restrain applies the care to the decision of when to work and when to cut.
func (c *slotCare) restrain(slot policy.Slot, now time.Time) policy.Slot {
	if c == nil || !c.watch.Careful() {
		return slot
	}
	// What is left of a restriction is a new input, which the next start knows only if it was committed.
	return slot.Careful(c.watch.Strict() || c.splits && c.watch.Noting(), c.watch.HeldUntil(), now)
}

func (c *slotCare) cut() {
	if c != nil {
		c.watch.Cut()
	}
}

func (c *slotCare) committed() {
	if c != nil {
		c.watch.Committed()
	}
}

// explain takes the error that the slot has ended with.
func (c *slotCare) explain(ctx context.Context, err error) error {
	failed, ok := errors.AsType[*bundle.Error](err)
	switch {
	case errors.Is(err, suspect.ErrStopped):
		return nil
	case c == nil || !ok || failed.Call == nil:
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return c.watch.Failed(ctx, failed)
}

// close must come after the slot's last call.
func (c *slotCare) close() error {
	if c == nil {
		return nil
	}
	c.release()
	return c.trail.Close()
}

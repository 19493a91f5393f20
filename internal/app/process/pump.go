package process

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/wire"
)

// saveInterval bounds how far the local store lags the changelog, and so what a restart must read.
const saveInterval = 10 * time.Second

// pump feeds a restored slot and ends its epochs, as policy.Slot decides. The slot
// works on the next epoch while the last one commits.
type pump struct {
	slot  *engine.Slot
	state *state.View
	in    *intake
	out   *outbox

	lease    *lease
	queue    *commitQueue
	interval time.Duration
	stopping <-chan struct{}
	watch    *monitor.SlotWatch
	losses   *losses
	care     *slotCare
	// trail says which call the slot is in.
	trail *wire.Trail

	// epochs counts those that have been committed.
	epochs   int
	inFlight *epoch
	// unreported is set if the slot has advanced since the monitor last heard where it is.
	unreported bool
	// loaded is set once it has heard that the slot has its tables.
	loaded bool
	// begun is when the work began that first gave the open epoch something to commit.
	begun    time.Time
	lastSave time.Time

	// result has the job's metrics once its end is committed, and metrics the slot's own once it has stopped.
	result, metrics metric.Set
}

// run takes the offset at which the slot's changelog ends.
func (p *pump) run(ctx context.Context, offset int64) error {
	p.begun, p.lastSave = time.Now(), time.Now()
	p.slot.Pace(newStopwatch(p.stopping), p.interval)
	p.watch.Restored(p.slot.Totals(), p.place(), offset)
	p.watch.Follow(p.trail)
	defer p.watch.Follow(nil)
	alarm := time.NewTimer(0)
	defer alarm.Stop()

	for p.result == nil {
		p.watch.Busy()
		p.slot.Rest()
		now := time.Now()
		slot := p.care.restrain(p.observe(), now)
		var err error
		switch slot.Next(now) {
		case policy.Cut:
			err = p.cut(ctx, now)
		case policy.Work:
			err = p.work(ctx, now)
		case policy.Stop:
			p.metrics = p.slot.Metrics()
			return p.save()
		case policy.Wait:
			alarm.Reset(time.Until(slot.Alarm(now)))
			err = p.wait(ctx, alarm.C, slot)
		}
		if err != nil {
			return err
		}
	}
	return p.save()
}

func (p *pump) place() monitor.Place {
	return monitor.Place{Operators: p.slot.Progress(), Paused: p.slot.Paused()}
}

func (p *pump) observe() policy.Slot {
	return policy.Slot{
		Deadline: p.begun.Add(p.interval), Dirty: p.slot.Dirty(), Full: p.slot.Full() || p.out.records.large(),
		Committing: p.inFlight != nil, CommitterReady: closed(p.queue.ready()),
		HasInput: p.in.waiting() && !p.slot.Stalled(), WakeAt: p.slot.WakeAt(), Stopping: closed(p.stopping),
	}
}

// begin precedes work. A slot that wakes after a quiet time is not overdue,
// or it would have a transaction to itself, and another for what follows from its input.
func (p *pump) begin(now time.Time) {
	if !p.slot.Dirty() {
		p.begun = now
	}
}

func (p *pump) work(ctx context.Context, now time.Time) error {
	p.begin(now)
	p.unreported = true
	care := p.care.prepare(p.trail, now)
	if care.Watcher != nil {
		care.Watcher = waitingWatcher{care.Watcher, p.watch}
	}
	p.slot.TakeCare(care)
	if err := errors.Join(p.in.round(ctx, now, p.interval), p.out.records.Err()); err != nil {
		return err
	}
	// That is not stored, and so need not wait for a commit, which a call that hangs would prevent.
	if !p.loaded && !p.slot.LoadsTables() {
		p.loaded = true
		p.watch.Loaded()
	}
	return p.poll(ctx)
}

// save writes the committed state to the local store.
func (p *pump) save() error {
	p.state.Save()
	p.lastSave = time.Now()
	return p.state.Err()
}

// finalizeInFlight is for a slot that ends before it has heard of its last
// commit. If that succeeds, no later owner of the slot will run its finalizers.
func (p *pump) finalizeInFlight(ctx context.Context) {
	if p.inFlight == nil {
		return
	}
	var offset int64
	select {
	case offset = <-p.inFlight.committed:
	case <-ctx.Done():
		if len(p.inFlight.committed) == 0 {
			return
		}
		offset = <-p.inFlight.committed
	}
	p.report(offset)
	p.slot.Finalize()
}

// report tells the monitor that the epoch in flight is committed.
func (p *pump) report(offset int64) {
	p.watch.Committed(p.inFlight.Tally, p.inFlight.failures, p.inFlight.place, offset, time.Now())
	p.inFlight = nil
}

func (p *pump) cut(ctx context.Context, now time.Time) error {
	p.care.cut()
	cut, err := p.slot.Cut()
	if err = errors.Join(err, p.out.records.Err()); err != nil {
		return err
	}
	e := &epoch{Epoch: cut, lease: p.lease, records: p.out.records, place: p.place(), failures: p.watch.Cut(), committed: make(chan int64, 1)}
	p.watch.Idle()
	if err := p.queue.put(ctx, e); err != nil {
		return err
	}
	p.out.startEpoch()
	p.inFlight, p.begun, p.unreported = e, now, false
	return nil
}

// poll takes what has happened while the slot was working.
func (p *pump) poll(ctx context.Context) error {
	for {
		fetches, polls := p.in.channels()
		var err error
		select {
		case f := <-fetches:
			p.in.fromInbox, err = f, f.err
		case p.in.fromSource = <-polls:
			err = p.in.fromSource.err
		case e := <-p.in.probes:
			err = p.in.probed(ctx, e)
		case offset := <-p.commitOutcome():
			err = p.committed(offset)
		default:
			return ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

func (p *pump) commitOutcome() <-chan int64 {
	if p.inFlight == nil {
		return nil
	}
	return p.inFlight.committed
}

// wait blocks until something happens that could change the slot's next action.
func (p *pump) wait(ctx context.Context, alarm <-chan time.Time, slot policy.Slot) error {
	if p.unreported && !slot.Committing && !slot.Dirty {
		p.watch.Reached(p.place())
		p.unreported = false
	}
	p.watch.Idle()
	var ready, stop <-chan struct{}
	if slot.CanCut() {
		ready = p.queue.ready()
	}
	if !slot.Stopping {
		stop = p.stopping
	}
	fetches, polls := p.in.channels()
	select {
	case f := <-fetches:
		p.in.fromInbox = f
		return f.err
	case p.in.fromSource = <-polls:
		return p.in.fromSource.err
	case e := <-p.in.probes:
		p.begin(time.Now())
		return p.in.probed(ctx, e)
	case offset := <-p.commitOutcome():
		return p.committed(offset)
	case <-p.lease.reshared:
	case <-stop:
	case <-ready:
	case <-alarm:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (p *pump) committed(offset int64) error {
	p.epochs++
	if p.epochs == policy.ProgressCommits {
		p.losses.reset(p.lease.slot)
	}
	if p.inFlight.Finished {
		p.result = p.inFlight.Metrics
	}
	p.report(offset)
	p.watch.Busy()
	p.care.committed()
	if err := p.slot.Committed(offset); err != nil {
		return err
	}
	if time.Since(p.lastSave) >= saveInterval {
		return p.save()
	}
	return nil
}

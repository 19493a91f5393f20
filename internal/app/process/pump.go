package process

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/internal/model/window"
)

// saveInterval bounds how far the local store lags the changelog, and so what a restart must read.
const saveInterval = 10 * time.Second

// pump feeds a restored slot and decides when its epochs end. The slot works on
// the next epoch while the last one commits.
type pump struct {
	*worker
	*intake

	// epochs counts those that have been committed.
	epochs   int
	inFlight *epoch
	// unreported is set if the slot has advanced since the monitor last heard where it is.
	unreported bool
	lastCut    time.Time
	lastSave   time.Time
}

func (p *pump) run(ctx context.Context) error {
	p.lastCut, p.lastSave = time.Now(), time.Now()
	p.watch.Restored(p.slot.Metrics())
	p.watch.Reached(p.slot.Progress(), p.slot.Paused())
	alarm := time.NewTimer(0)
	defer alarm.Stop()

	for p.result == nil {
		now, stopping := time.Now(), closed(p.stopping)
		working := !stopping && p.hasWork(now)
		var err error
		switch canCut := p.inFlight == nil && p.slot.Dirty(); {
		case canCut && (stopping || !now.Before(p.cutAt()) || !working && closed(p.committer.boarding.next())):
			err = p.cut(ctx, now)
		case working:
			p.unreported = true
			if err = errors.Join(p.round(ctx, now, p.CommitInterval), p.records.Err()); err == nil {
				err = p.poll(ctx)
			}
		case stopping && p.inFlight == nil:
			p.metrics = p.slot.Metrics()
			p.slot.State.Save()
			return p.slot.State.Err()
		default:
			if p.unreported && p.inFlight == nil && !canCut {
				p.watch.Reached(p.slot.Progress(), p.slot.Paused())
				p.unreported = false
			}
			alarm.Reset(time.Until(p.alarmAt(now, canCut, stopping)))
			err = p.wait(ctx, alarm.C, canCut, stopping)
		}
		if err != nil {
			return err
		}
	}
	p.slot.State.Save()
	return p.slot.State.Err()
}

// finalizeInFlight is for a slot that ends before it has heard of its last
// commit. If that succeeds, no later owner of the slot will run its finalizers.
func (p *pump) finalizeInFlight(ctx context.Context) {
	if p.inFlight == nil {
		return
	}
	select {
	case <-p.inFlight.committed:
	case <-ctx.Done():
		if len(p.inFlight.committed) == 0 {
			return
		}
	}
	p.report()
	p.slot.Finalize()
}

// report tells the monitor that the epoch in flight is committed.
func (p *pump) report() {
	p.watch.Committed(p.inFlight.Tally, p.inFlight.failures, time.Now())
	p.watch.Reached(p.inFlight.marks, p.inFlight.Report.Paused)
	p.inFlight = nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (p *pump) hasWork(now time.Time) bool {
	return !p.full() && (p.waiting() || p.slot.WakeAt() <= window.At(now))
}

func (p *pump) full() bool { return p.slot.Full() || p.records.large() }

// cutAt is the latest that the open epoch ends. A slot that has run out of work
// goes with the next transaction, which keeps latency far below the interval.
func (p *pump) cutAt() time.Time {
	if p.full() {
		return p.lastCut
	}
	return p.lastCut.Add(p.CommitInterval)
}

func (p *pump) alarmAt(now time.Time, canCut, stopping bool) time.Time {
	at := now.Add(time.Hour)
	if wake := p.slot.WakeAt(); wake < window.At(at) && !p.full() && !stopping {
		at = time.UnixMilli(int64(wake))
	}
	if canCut && p.cutAt().Before(at) {
		at = p.cutAt()
	}
	return at
}

func (p *pump) cut(ctx context.Context, now time.Time) error {
	cut, err := p.slot.Cut()
	if err = errors.Join(err, p.records.Err()); err != nil {
		return err
	}
	e := &epoch{Epoch: cut, lease: p.lease, records: p.records, committed: make(chan int64, 1)}
	e.marks, e.failures, p.unreported = p.slot.Progress(), p.watch.Cut(), false
	select {
	case p.committer.epochs <- e:
		p.inFlight, p.records, p.lastCut = e, p.newSpool(), now
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// poll takes what has happened while the slot was working.
func (p *pump) poll(ctx context.Context) error {
	for {
		fetches, polls := p.channels()
		var err error
		select {
		case f := <-fetches:
			p.fromInbox, err = f.records, f.err
		case p.fromSource = <-polls:
			err = p.fromSource.err
		case e := <-p.probes:
			err = p.probed(ctx, e)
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

func (p *pump) wait(ctx context.Context, alarm <-chan time.Time, canCut, stopping bool) error {
	var called <-chan struct{}
	if canCut {
		called = p.committer.boarding.next()
	}
	fetches, polls := p.channels()
	stop := p.stopping
	if stopping {
		stop = nil
	}
	select {
	case f := <-fetches:
		p.fromInbox = f.records
		return f.err
	case p.fromSource = <-polls:
		return p.fromSource.err
	case e := <-p.probes:
		return p.probed(ctx, e)
	case offset := <-p.commitOutcome():
		return p.committed(offset)
	case <-stop:
	case <-called:
	case <-alarm:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (p *pump) committed(offset int64) error {
	if p.epochs++; p.epochs == provingCommits {
		p.losses.forgive(p.lease.slot)
	}
	if p.inFlight.Finished {
		p.result = p.inFlight.Metrics
	}
	p.report()
	if err := p.slot.Committed(offset); err != nil {
		return err
	}
	if time.Since(p.lastSave) >= saveInterval {
		p.slot.State.Save()
		p.lastSave = time.Now()
	}
	return p.slot.State.Err()
}

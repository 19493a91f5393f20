package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/window"
)

// saveInterval bounds how far the local store lags the changelog, and so what a restart must read.
const saveInterval = 10 * time.Second

// pump feeds a restored slot and decides when its epochs end. The slot works on
// the next epoch while the last one commits.
type pump struct {
	*worker
	slot  *engine.Slot
	inbox *reader

	fetches  chan fetched
	pending  []*kgo.Record
	inFlight *epoch
	lastCut  time.Time
	lastSave time.Time
}

func (p *pump) run(ctx context.Context) error {
	p.fetches, p.lastCut, p.lastSave = make(chan fetched), time.Now(), time.Now()
	go p.inbox.feed(ctx, p.fetches)
	alarm := time.NewTimer(0)
	defer alarm.Stop()

	for p.result == nil {
		now, stopping := time.Now(), closed(p.stopping)
		working := !stopping && p.hasWork(now)
		var err error
		switch canCut := p.inFlight == nil && p.slot.Dirty(); {
		case canCut && (stopping || !now.Before(p.cutAt(working))):
			err = p.cut(ctx, now)
		case working:
			if err = p.work(now); err == nil {
				err = p.poll(ctx)
			}
		case stopping && p.inFlight == nil:
			p.slot.State.Save()
			return p.slot.State.Err()
		default:
			alarm.Reset(time.Until(p.alarmAt(now, canCut, stopping)))
			err = p.wait(ctx, alarm.C, stopping)
		}
		if err != nil {
			return err
		}
	}
	p.slot.State.Save()
	return p.slot.State.Err()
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
	return !p.slot.Full() && (len(p.pending) > 0 || p.slot.WakeAt() <= window.At(now))
}

// cutAt is when the open epoch ends. A slot that has run out of work commits
// soon, which keeps latency far below the interval.
func (p *pump) cutAt(working bool) time.Time {
	switch {
	case p.slot.Full():
		return p.lastCut
	case working:
		return p.lastCut.Add(p.CommitInterval)
	}
	return p.lastCut.Add(p.CommitInterval / 20)
}

func (p *pump) alarmAt(now time.Time, canCut, stopping bool) time.Time {
	at := now.Add(time.Hour)
	if wake := p.slot.WakeAt(); wake < window.At(at) && !p.slot.Full() && !stopping {
		at = time.UnixMilli(int64(wake))
	}
	if canCut && p.cutAt(false).Before(at) {
		at = p.cutAt(false)
	}
	return at
}

func (p *pump) work(now time.Time) error {
	for ; len(p.pending) > 0 && !p.slot.Full(); p.pending = p.pending[1:] {
		r := p.pending[0]
		if r.Attrs.IsControl() {
			r.Value = nil
		}
		if err := p.slot.Deliver(r.Offset, r.Value); err != nil {
			if bad, ok := errors.AsType[*engine.RecordError](err); ok {
				return p.inbox.unreadable(bad.Offset, bad.Err)
			}
			return err
		}
		p.pending[0] = nil
	}
	return errors.Join(p.slot.Advance(window.At(now)), p.records.Err())
}

func (p *pump) cut(ctx context.Context, now time.Time) error {
	cut, err := p.slot.Cut()
	if err = errors.Join(err, p.records.Err()); err != nil {
		return err
	}
	e := &epoch{Epoch: cut, lease: p.lease, records: p.records, committed: make(chan int64, 1)}
	select {
	case p.committer.epochs <- e:
		p.inFlight, p.records, p.lastCut = e, p.newSpool(), now
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// events returns the channels that are worth listening to.
func (p *pump) events() (fetches <-chan fetched, committed <-chan int64) {
	if len(p.pending) == 0 {
		fetches = p.fetches
	}
	if p.inFlight != nil {
		committed = p.inFlight.committed
	}
	return fetches, committed
}

// poll takes what has happened while the slot was working.
func (p *pump) poll(ctx context.Context) error {
	for {
		fetches, committed := p.events()
		var err error
		select {
		case f := <-fetches:
			p.pending, err = f.records, f.err
		case offset := <-committed:
			err = p.committed(offset)
		default:
			return ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

func (p *pump) wait(ctx context.Context, alarm <-chan time.Time, stopping bool) error {
	fetches, committed := p.events()
	stop := p.stopping
	if stopping {
		stop = nil
	}
	select {
	case f := <-fetches:
		p.pending = f.records
		return f.err
	case offset := <-committed:
		return p.committed(offset)
	case <-stop:
	case <-alarm:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (p *pump) committed(offset int64) error {
	if p.inFlight.Finished {
		p.result = p.inFlight.Metrics
	}
	p.inFlight = nil
	if err := p.slot.Committed(offset); err != nil {
		return err
	}
	if time.Since(p.lastSave) >= saveInterval {
		p.slot.State.Save()
		p.lastSave = time.Now()
	}
	return p.slot.State.Err()
}

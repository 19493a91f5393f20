package weirtest

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// AdvanceWatermark moves event time: it raises the watermark of every partition of every
// read to t, also of those with no record. Windows that end at or before t close, event-time timers
// before t fire, and a record before t may then be late. A watermark that is past t stays. So does the clock.
func (d *Driver) AdvanceWatermark(t time.Time) {
	d.t.Helper()
	d.mustRun("AdvanceWatermark")
	d.slots.Raise(min(window.At(t), window.Global.Last()))
	d.run(d.slots.Drain)
}

// EndInput says that no more records will come, so every window closes, the global one too, and every
// event-time timer fires. Processing-time timers still wait for the clock. The test can put no record afterwards.
func (d *Driver) EndInput() {
	d.t.Helper()
	d.mustRun("EndInput")
	d.ended = true
	d.slots.Raise(window.MaxTime)
	d.run(d.slots.Drain)
}

// AdvanceClock moves processing time. On the way processing-time timers and triggers
// fire, partitions go idle, and a step that is paused for an outage is tried again.
//
// time.Now in a step remains the real clock. A timer that is set for time.Now().Add(x)
// fires when the driver's clock has moved by x.
func (d *Driver) AdvanceClock(by time.Duration) {
	d.t.Helper()
	if by < 0 {
		d.t.Fatalf("weirtest: AdvanceClock(%v): the clock cannot go back; to start it earlier, use the option ClockAt", by)
	}
	d.mustRun("AdvanceClock")
	until := window.At(d.Now().Add(by))
	d.run(func(ctx context.Context) error { return d.slots.Wait(ctx, until) })
}

// Now returns the time of the driver's clock, which only [Driver.AdvanceClock] moves. It counts in milliseconds.
func (d *Driver) Now() time.Time { return time.UnixMilli(int64(d.slots.Now())).UTC() }

func (d *Driver) mustRun(call string) {
	d.t.Helper()
	d.catchUp()
	if d.failure != nil {
		d.t.Fatalf("weirtest: %s needs a job that runs, so call Restart first; this one has failed: %v", call, d.failure)
	}
}

// timerTime moves a processing-time timer from the real clock, which is the only one that Beam shows a DoFn, to the driver's.
func (d *Driver) timerTime(at window.Time) window.Time {
	const second, lag = 1000, 100
	delay := at - window.At(time.Now())
	// The DoFn has read the clock a moment ago. That must not decide the order of timers that have the same delay.
	if short := second - delay%second; delay > 0 && short < lag {
		delay += short
	}
	return d.slots.Now().Add(delay)
}

// allowLead lets the event times of a plan's sources be further ahead of the clock.
func allowLead(p *plan.Plan, lead time.Duration) {
	for _, op := range p.Ops {
		if source, ok := op.Spec.(*plan.Source); ok {
			source.MaxAhead = max(source.MaxAhead, lead)
		}
	}
}

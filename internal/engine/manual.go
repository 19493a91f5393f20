package engine

import (
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// These methods are for a caller that moves time by hand, as a test driver does.

// Raise moves the watermark of each of the source's partitions up to t, whatever their
// records have shown. window.MaxTime ends the read. Advance must follow.
func (op *Source) Raise(t window.Time) {
	if !op.hasWatermark() {
		return
	}
	op.vacant = max(op.vacant, t)
	for _, p := range op.partitions() {
		if p.Watermark < t {
			p.Partition = watermark.Resume(t)
		}
	}
	op.change()
}

// Announce has a read of many topics look for them now. A caller that has done so once must do it for every new topic.
func (op *Source) Announce() {
	if op.Read.Topics != nil {
		op.probes.announced, op.probes.lastProbe, op.slot.again = true, window.MinTime, true
	}
}

// DueAt is the next time at which the user's code may run, or window.MaxTime. Unlike WakeAt it
// leaves out the probes and the rounds of a stalled slot, which recur for ever and lose nothing by coming late.
func (s *Slot) DueAt() window.Time {
	due := window.MaxTime
	for _, at := range [...]window.Time{s.wakeAt(), s.stall.retryAt()} {
		if at > s.wall { // What is overdue waits for an outage to end.
			due = min(due, at)
		}
	}
	return due
}

package engine

import (
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
)

// overlap is what a stage knows of a processor that works on several elements at once.
//
// The cost of such a bundle rises in steps and depends on its slowest call, so two samples say little of it.
// It is timed in two parts instead: the feeding, in which the processor takes elements as fast as it has
// room for them, and the tail, in which the last calls end and most of that room is wasted.
type overlap struct {
	// width is 1 for any other processor.
	width int
	// feeding is the time between the first and the last element of the latest bundle.
	feeding time.Duration
}

const (
	// feedingPerTail keeps the calls busy for at least four fifths of a bundle.
	feedingPerTail = 4
	// overlappedBytes takes the place of bundleBytes, which has room for too few large elements to overlap.
	overlappedBytes = 4 << 20
)

func overlapOf(processor bundle.Processor) overlap {
	if p, ok := processor.(bundle.Overlapper); ok {
		return overlap{width: max(p.Width(), 1)}
	}
	return overlap{width: 1}
}

func (op *stage) overlaps() bool { return op.overlap.width > 1 }

// mostBytes ends a bundle of large elements.
func (op *stage) mostBytes() int {
	if op.overlaps() {
		return overlappedBytes
	}
	return bundleBytes
}

// overlappedDeadline also times the feeding, without the bundles of later stages.
func (op *stage) overlappedDeadline(sizes *sizer) func() bool {
	p := &op.slot.pace
	overdue := p.deadline(func(time.Duration) time.Duration { return sizes.feedingTime(p.slice) * 3 / 2 })
	var first time.Duration
	begun := false
	return func() bool {
		now := p.Elapsed() - p.inner - op.admitted.waited()
		if !begun {
			first, begun = now, true
		}
		op.overlap.feeding = now - first
		return overdue()
	}
}

// feedingTime is how long the feeding of a bundle should take. The fixed cost is the tail.
func (z *sizer) feedingTime(slice time.Duration) time.Duration {
	return max(slice, feedingPerTail*z.fixed)
}

// learnOverlapped is learn for a bundle whose calls overlap.
func (z *sizer) learnOverlapped(now sample, feeding, slice time.Duration) {
	if tail := max(now.took-feeding, 0); z.last.count == 0 {
		z.fixed = tail
	} else {
		z.fixed += (tail - z.fixed) / 4 // One slow call must not make the next bundle long.
	}
	z.last = now

	fits := z.most
	if feeding > 0 {
		fits = int(min(float64(now.count)*float64(z.feedingTime(slice))/float64(feeding), float64(z.most)))
	}
	z.resize(fits, now.count)
}

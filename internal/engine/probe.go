package engine

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
)

// A source learns about its topic from probes: which partitions there are, and
// whether a quiet one has a backlog.
//
// An idle partition is not left out of the watermark, because the news that it
// has woken could come after the watermark had passed its records. It is moved
// up to where the other inputs are, and only by a probe that was sent after they
// got there and found it still empty.
type probing struct {
	opened    bool // a probe has been answered since the slot was opened
	inFlight  bool
	lastProbe window.Time
	// target is where the idle partitions should be, and probedFor what it was when the probe was sent.
	target, probedFor window.Time
}

// The least time between probes, in milliseconds, for each of their purposes.
const (
	pullInterval      = 100
	quietInterval     = 500
	discoveryInterval = 5000
)

// Probe is a topic's state at some time after Source.StartProbe.
type Probe struct {
	TopicID    [16]byte
	Partitions []Extent
}

// Extent is the offsets that a partition has.
type Extent struct {
	// End is the high watermark: an open transaction counts as a backlog.
	Start, End int64
	// AtTime is the first offset at or after the read's start time. It is needed only if StartProbe asks.
	AtTime int64
}

// pullTo takes the time to which the source's consumers would let its idle partitions move.
func (op *Source) pullTo(t window.Time) {
	op.target = min(t, window.Global.Last())
	if op.opened && !op.Read.Bounded && !slices.ContainsFunc(op.partitions, func(p *partition) bool { return p != nil }) && op.vacant < op.target {
		op.vacant = op.target
		op.change()
	}
}

func (op *Source) probeAt() window.Time {
	switch {
	case op.inFlight || op.opened && op.Read.Bounded:
		return window.MaxTime
	case !op.opened:
		return window.MinTime
	}
	at := op.lastProbe + discoveryInterval
	for _, p := range op.partitions {
		switch {
		case p == nil:
		case !p.idle:
			at = min(at, max(p.lastActive.Add(op.idleTimeout()), op.lastProbe+quietInterval))
		case p.mark < op.target:
			at = min(at, op.lastProbe+pullInterval)
		case op.Read.FollowClock:
			at = min(at, op.lastProbe+quietInterval)
		}
	}
	return at
}

func (op *Source) idleTimeout() window.Time { return window.Time(op.Read.IdleTimeout.Milliseconds()) }

// StartProbe reports whether the source wants a probe now, and whether that must
// look up the start time. If it does want one, Probed must follow.
func (op *Source) StartProbe(now window.Time) (wanted, atTime bool) {
	if op.probeAt() > now {
		return false, false
	}
	op.inFlight, op.lastProbe, op.probedFor = true, now, op.target
	// Marks are data too: they would fill the inbox of a stalled slot without end.
	if op.Read.FollowClock && !op.slot.Paused() {
		op.probedFor = max(op.target, now.Add(-window.Time(op.Read.OutOfOrder.Milliseconds())))
	}
	return true, !op.started && op.Read.Start == spec.AtTime
}

// Probed takes the answer to a probe. It returns the partitions that must be read from now on, besides the earlier ones.
func (op *Source) Probed(probe Probe, now window.Time) (open []Position, err error) {
	if op.started && probe.TopicID != op.topicID {
		return nil, op.wrap(fmt.Errorf("topic %s was deleted and created again, so the stored positions mean nothing; use a new application id", op.Read.Topic))
	}
	for number, extent := range probe.Partitions {
		isNew := number >= len(op.partitions)
		if isNew {
			op.partitions = append(op.partitions, op.newPartition(number, extent))
			op.change()
		}
		p := op.partitions[number]
		if p == nil || op.finished(p) {
			continue
		}
		if isNew || !op.opened {
			if err := op.checkPosition(number, p, extent); err != nil {
				return nil, op.wrap(err)
			}
			p.lastActive, p.opening, open = now, p.position, append(open, Position{int32(number), p.position})
		}
		op.judgeIdleness(p, extent, now)
	}
	op.topicID, op.started, op.opened, op.inFlight, op.slot.again = probe.TopicID, true, true, false, true
	return open, nil
}

func (op *Source) newPartition(number int, extent Extent) *partition {
	if !op.owns(number) || op.started && op.Read.Bounded {
		return nil
	}
	p := &partition{stop: extent.End, mark: max(op.vacant, op.tracker.Out().Time)}
	switch {
	case op.started || op.Read.Start == spec.Earliest:
		p.position, p.earliest = extent.Start, true
	case op.Read.Start == spec.Latest:
		p.position = extent.End
	default:
		p.position = min(extent.AtTime, extent.End)
	}
	return p
}

func (op *Source) checkPosition(number int, p *partition, extent Extent) error {
	deleted := extent.Start - p.position
	switch {
	case p.position > extent.End:
		return fmt.Errorf("topic %s, partition %d ends at offset %d, but was read up to %d: the broker has lost records; use a new application id",
			op.Read.Topic, number, extent.End, p.position)
	case deleted <= 0:
		return nil
	case p.earliest:
	case op.Read.SkipDeleted:
		op.slot.Log.Warn("skipping records that were deleted unread", "step", op.Step, "topic", op.Read.Topic, "partition", number, "from", p.position, "to", extent.Start)
		op.slot.count(metric.SkippedOffsets(op.Step), metric.Value{Sum: deleted})
	default:
		return fmt.Errorf("topic %s, partition %d: offsets %d to %d were deleted, by retention or by hand, before they were read; to go on without them, add kafkaio.SkipDeleted to the read",
			op.Read.Topic, number, p.position, extent.Start-1)
	}
	p.position = extent.Start
	op.change()
	return nil
}

func (op *Source) judgeIdleness(p *partition, extent Extent, now window.Time) {
	p.idle = !op.Read.Bounded && p.position >= extent.End && now >= p.lastActive.Add(op.idleTimeout())
	if p.idle && p.mark < op.probedFor {
		p.mark = op.probedFor
		op.change()
	}
}

// pull passes each operator's reach up to the sources, through operators whose inputs are all idle.
func (s *Slot) pull() {
	if len(s.sources) == 0 {
		return
	}
	for i := len(s.nodes) - 1; i >= 0; i-- {
		n := s.nodes[i]
		in := n.tracker.LastIn()
		target := in.Reach()
		if in.Idle {
			target = max(target, n.pulled)
		}
		if n.pulled = window.MinTime; in.Finished() {
			continue
		}
		if source, ok := n.operator.(*Source); ok {
			source.pullTo(target)
		}
		for _, from := range n.feeders {
			from.pulled = max(from.pulled, target)
		}
	}
}

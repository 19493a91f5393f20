package engine

import (
	"fmt"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// A source learns about its topic from probes: which partitions there are, and
// whether a quiet one has a backlog.
//
// An idle partition is not left out of the watermark, because the news that it
// has woken could come after the watermark had passed its records. It is moved
// up to where the other inputs are, and only by a probe that was sent after they
// got there and found it still empty.
type probing struct {
	opened   bool // a probe has been answered since the slot was opened
	inFlight bool
	// withheld is set if the last answer has opened no partition, because a table was not yet loaded.
	withheld bool
	// announced is set if the caller tells of each new topic at once.
	announced bool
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

// Probe is the state of a read's topics at some time after Source.StartProbe. In a read of many it may leave out those of which the slot owns no partition.
type Probe []TopicProbe

// TopicProbe is the state of one topic.
type TopicProbe struct {
	Name       string
	ID         [16]byte
	Partitions []Extent
}

// Extent is the offsets that a partition has.
type Extent struct {
	// End is the high watermark: an open transaction counts as a backlog. Start is not needed once a partition is open.
	Start, End int64
	// AtTime is the first offset at or after the read's start time. It is needed only if StartProbe asks.
	AtTime int64
	// Committed is the offset of the read's Group, if it HasCommitted one. It is needed until the source has started.
	Committed    int64
	HasCommitted bool
	// Unstable is how far End is past the last stable offset, which is that of the
	// first record of an open transaction. It is needed only for a table, or until the source has started.
	// If the source ReadsToProbe, it also counts the offsets before that one for which a reader would get nothing.
	Unstable int64
}

// stableEnd is where the partition ends for a reader of committed records. To start
// or stop at End would be to read a part of the transactions that are open.
func (e Extent) stableEnd() int64 { return max(e.End-e.Unstable, e.Start) }

// Started reports whether the read has found where it starts, in this run or an earlier one.
func (op *Source) Started() bool { return op.started }

// ReadsToProbe reports whether the source will have to read up to the ends that the probe in flight finds.
func (op *Source) ReadsToProbe() bool {
	if op.Read.Bounded {
		return !op.started
	}
	return op.load != nil && len(op.load.probing) > 0 || op.resumes != nil && op.resumes.probing
}

// pullTo takes the time to which the source's consumers would let its idle partitions move.
func (op *Source) pullTo(t window.Time) {
	if watermark.IsClaim(t) {
		t = window.MinTime
	}
	op.probes.target = min(t, window.Global.Last())
	if op.probes.opened && (op.Read.Topics == nil || op.probes.announced) && op.isVacantBefore(op.probes.target) && !op.slot.putsOffMove() {
		op.moveVacancy(op.probes.target)
	}
}

// moveVacancy moves the watermark of a slot with no partition. In a read of many that takes a probe,
// as for an idle partition: another slot may be far into a new topic that this one has yet to find.
func (op *Source) moveVacancy(to window.Time) {
	if op.isVacantBefore(to) {
		op.vacant = to
		op.change()
	}
}

func (op *Source) isVacantBefore(t window.Time) bool {
	return !op.Read.Bounded && op.vacant < t && op.isVacant()
}

func (op *Source) probeAt() window.Time {
	switch {
	case op.probes.inFlight || op.stopped():
		return window.MaxTime
	case !op.probes.opened || op.probes.withheld && !op.awaitsTable() || op.load != nil && op.load.wantsProbe() || op.resumes != nil && op.resumes.wantsProbe():
		return window.MinTime
	case op.Read.Bounded || op.probes.withheld:
		return window.MaxTime
	case op.resumes != nil:
		return window.MaxTime // It gets no further partition.
	case op.limit != nil:
		return min(op.probes.lastProbe+discoveryInterval, op.limit.Until)
	case op.load != nil:
		return op.probes.lastProbe + discoveryInterval
	}
	at, followsClock := op.probes.lastProbe+discoveryInterval, op.followsClock()
	if op.Read.Topics != nil && op.vacant < op.probes.target && op.isVacant() {
		at = op.probes.lastProbe + pullInterval
	}
	for _, p := range op.partitions() {
		at = min(at, max(p.RipeAt(), op.probes.lastProbe+quietInterval))
		switch {
		case !p.idle:
			at = min(at, max(p.lastActive.Add(op.idleTimeout()), op.probes.lastProbe+quietInterval))
		case p.Watermark < op.probes.target:
			at = min(at, op.probes.lastProbe+pullInterval)
		case followsClock:
			at = min(at, op.probes.lastProbe+quietInterval)
		}
	}
	return at
}

func (op *Source) followsClock() bool {
	if !op.Read.FollowClock || !op.Read.AwaitsFirst {
		return op.Read.FollowClock
	}
	for _, p := range op.partitions() {
		if p.Watermark > window.MinTime {
			return true
		}
	}
	return false
}

func (op *Source) idleTimeout() window.Time { return window.Time(op.Read.IdleTimeout.Milliseconds()) }

// StartProbe reports whether the source wants a probe now, and whether that must
// look up the start time. If it does want one, Probed must follow.
func (op *Source) StartProbe(now window.Time) (wanted, atTime bool) {
	if op.probeAt() > now {
		return false, false
	}
	op.probes.inFlight, op.probes.lastProbe, op.probes.probedFor = true, now, op.probes.target
	if op.load != nil {
		op.load.probeStarted()
	} else if op.resumes != nil {
		op.resumes.probing = op.resumes.closing
	}
	// Marks are data too: they would fill the inbox of a stalled slot without end.
	if op.followsClock() && !op.slot.Paused() {
		op.probes.probedFor = max(op.probes.target, now.Add(-op.rules.OutOfOrder))
	}
	return true, !op.started && op.Read.Start == spec.AtTime
}

// Probed takes the answer to a probe. It returns the partitions that must be read from now on, besides the earlier ones.
func (op *Source) Probed(probe Probe, now window.Time) (open []Position, err error) {
	if op.resumes != nil {
		probe[0].Partitions = probe[0].Partitions[:spec.OrdersPartition+1]
	}
	if err := op.matchTopics(probe); err != nil {
		return nil, op.wrap(err)
	}
	op.probes.withheld = op.awaitsTable()
	for _, found := range probe {
		if open, err = op.probedTopic(open, op.byName[found.Name], found.Partitions, now); err != nil {
			return nil, op.wrap(err)
		}
	}
	switch {
	case op.load != nil:
		op.load.probed(probe[0].Partitions)
	case op.resumes != nil:
		op.resumes.probed(probe[0].Partitions)
	case op.Read.Topics != nil && !op.probes.withheld:
		op.moveVacancy(op.probes.probedFor)
	}
	if !op.started {
		op.startLimit(now)
		op.change()
	}
	op.started, op.probes.opened, op.probes.inFlight, op.slot.again = true, true, false, true
	return open, nil
}

// probedTopic appends to open the partitions of one topic that must be read from now on.
func (op *Source) probedTopic(open []Position, t *sourceTopic, extents []Extent, now window.Time) ([]Position, error) {
	for number, extent := range extents {
		if number >= len(t.partitions) {
			p, err := op.newPartition(t.name, number, extent)
			if err != nil {
				return nil, err
			}
			t.partitions = append(t.partitions, p)
			op.change()
		}
		p := t.partitions[number]
		if p == nil || op.finished(p) || op.probes.withheld {
			continue
		}
		if !p.reading {
			if err := op.checkPosition(t.name, p, extent); err != nil {
				return nil, err
			}
			p.reading, p.lastActive, p.opening, open = true, now, p.Position, append(open, t.position(p))
		}
		if op.hasWatermark() {
			op.judgeIdleness(p, extent, now)
		}
	}
	return open, nil
}

func (op *Source) newPartition(topic string, number int, extent Extent) (*partition, error) {
	if !op.Owns(topic, number) || op.started && op.Read.Bounded {
		return nil, nil
	}
	p := &partition{Partition: watermark.Resume(max(op.vacant, op.tracker.Out().Time)), number: int32(number), Stop: extent.stableEnd(), last: wire.NoRecord}
	inRange := extent.HasCommitted && extent.Start <= extent.Committed && extent.Committed <= extent.End
	if extent.HasCommitted && !inRange && !op.started {
		op.slot.cfg.Log.Warn("the partition does not have the offset of the read's group, so auto.offset.reset decides where it starts", "step", op.Step,
			"group", op.Read.Group, "topic", topic, "partition", number, "offset", extent.Committed, "start", extent.Start, "end", extent.End)
	}
	switch {
	case inRange && !op.started:
		p.Position = extent.Committed
	case op.started || op.Read.Start == spec.Earliest:
		p.Position, p.Earliest = extent.Start, true
	case op.Read.Start == spec.Latest:
		p.Position = extent.stableEnd()
	case op.Read.Start == spec.Committed:
		return nil, fmt.Errorf("the group %q has no offset that partition %d of topic %s has, and auto.offset.reset is none; commit one, or use earliest or latest", op.Read.Group, number, topic)
	default:
		p.Position = min(extent.AtTime, extent.stableEnd())
	}
	return p, nil
}

func (op *Source) checkPosition(topic string, p *partition, extent Extent) error {
	deleted := extent.Start - p.Position
	switch {
	case p.Position > extent.End:
		return fmt.Errorf("topic %s, partition %d ends at offset %d, but was read up to %d: the broker has lost records; use a new application id, or say where to go on with `weir app seek`",
			topic, p.number, extent.End, p.Position)
	case deleted <= 0:
		return nil
	case p.Earliest:
	case op.Read.SkipDeleted:
		op.slot.cfg.Log.Warn("skipping records that were deleted unread", "step", op.Step, "topic", topic, "partition", p.number, "from", p.Position, "to", extent.Start)
		op.slot.count(metric.SkippedOffsets(op.Step), metric.Value{Sum: deleted})
	default:
		inCode := "add kafkaio.SkipDeleted to the read, or "
		if op.Read.Encode != nil {
			inCode = ""
		}
		return fmt.Errorf("topic %s, partition %d: offsets %d to %d were deleted, by retention or by hand, before they were read; to go on without them, "+
			"%suse `weir app seek --topic %[1]s --partition %[2]d --to-start`", topic, p.number, p.Position, extent.Start-1, inCode)
	}
	p.Position = extent.Start
	op.change()
	return nil
}

func (op *Source) judgeIdleness(p *partition, extent Extent, now window.Time) {
	p.idle = !op.Read.Bounded && p.Position >= extent.End && now >= p.lastActive.Add(op.idleTimeout())
	if p.idle && p.MoveTo(op.probes.probedFor, now, op.rules) {
		op.change()
	}
	if p.Position >= extent.End {
		p.CaughtUp(now)
	}
}

// pull passes each operator's reach up to the sources, through operators whose inputs are all idle.
func (s *Slot) pull() {
	if len(s.sources) == 0 {
		return
	}
	s.relay.owesMove = false
	for i := len(s.nodes) - 1; i >= 0; i-- {
		n := s.nodes[i]
		in := n.tracker.LastIn()
		target := in.Reach()
		if in.Idle {
			target = max(target, n.pulled)
		}
		n.pulled = window.MinTime
		if in.Finished() {
			continue
		}
		if source, ok := n.operator.(*Source); ok {
			source.pullTo(target)
			source.settleClaims()
		}
		for _, from := range n.feeders {
			from.node.pulled = max(from.node.pulled, target)
		}
	}
}

package engine

import (
	"log/slog"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Source is one slot's share of a Kafka topic. The slot's caller does the
// talking: it answers probes, and brings the records of the partitions that the answers open.
type Source struct {
	*node
	Read *spec.Read
	// LeaderEpoch, if the caller sets it, gives that of the last record before an offset, for Epoch.Sources.
	LeaderEpoch func(partition int32, offset int64) (epoch int32, known bool)

	started    bool // the partitions that the topic had at first are known
	topicID    [16]byte
	partitions []*partition // by number, and nil for those of other slots
	// vacant is the watermark while the slot has no partition, and the first one of a new partition.
	vacant  window.Time
	changed bool

	rules  watermark.Rules
	strays straying
	turn   turn
	// load is nil unless the topic is a table.
	load *tableLoad
	// resumes is nil unless it is the application's resume topic.
	resumes *resumeFeed

	probes    probing
	marks     []watermark.Mark
	body, out []byte
}

type partition struct {
	watermark.Partition
	// These are as in wire.Partition.
	Position, Stop int64
	Earliest       bool

	// A restart assumes that the partition is active, until it has seen otherwise.
	idle       bool
	reading    bool  // The caller has been told to fetch it.
	opening    int64 // the position at which this slot began to read
	lastActive window.Time
	last       wire.LastRecord
}

func newSource(n *node, spec *plan.Source) (*Source, error) {
	op := &Source{node: n, Read: &spec.Read, rules: spec.Rules(), vacant: window.MinTime, probes: probing{target: window.MinTime}}
	n.tracker = watermark.NewTracker(op.self())
	n.slot.sources = append(n.slot.sources, op)
	if spec.Table {
		op.load = newTableLoad(op)
	} else if spec.Resumes {
		op.resumes = newResumeFeed(op, spec)
	}

	value := n.slot.State.Get(n.operatorKey())
	if value == nil {
		return op, nil
	}
	read, err := wire.ParseKafkaRead(value)
	if err != nil {
		return nil, err
	}
	op.started, op.topicID, op.vacant = true, read.TopicID, read.Vacant
	op.partitions = make([]*partition, len(read.Partitions))
	for i, p := range read.Partitions {
		if p != nil {
			op.partitions[i] = &partition{Partition: watermark.Resume(p.Watermark), Position: p.Position, Stop: p.Stop, Earliest: p.Earliest}
			if p.Earliest {
				op.partitions[i].last = wire.NoRecord
			}
		}
	}
	return op, nil
}

func (op *Source) save() {
	if !op.changed {
		return
	}
	read := wire.KafkaRead{TopicID: op.topicID, Vacant: op.vacant, Partitions: make([]*wire.Partition, len(op.partitions))}
	for i, p := range op.partitions {
		if p != nil {
			read.Partitions[i] = &wire.Partition{Position: p.Position, Stop: p.Stop, Watermark: p.Stored(), Earliest: p.Earliest}
		}
	}
	op.slot.State.Put(op.operatorKey(), read.Append(nil))
	op.changed = false
}

func (op *Source) hasWatermark() bool { return op.load == nil && op.resumes == nil }

func (op *Source) change() { op.changed, op.slot.dirty, op.slot.again = true, true, true }

// Sources returns the slot's sources, in the plan's order.
func (s *Slot) Sources() []*Source { return s.sources }

func (op *Source) self() watermark.Input {
	return watermark.Input{Producer: "topic " + op.Read.Topic, Slot: op.slot.cfg.Slot}
}

// Log returns the slot's.
func (op *Source) Log() *slog.Logger { return op.slot.cfg.Log }

// Owns reports whether a partition is this slot's. Any goroutine may call it.
func (op *Source) Owns(number int) bool {
	return wire.SlotOfPartition(op.Read.Topic, number, op.slot.cfg.Slots) == op.slot.cfg.Slot
}

func (op *Source) finished(p *partition) bool {
	return op.Read.Bounded && p.Position >= p.Stop || op.stopped()
}

// Finished reports whether a bounded read has reached the end of a partition, or a drain has ended it.
func (op *Source) Finished(number int32) bool { return op.finished(op.partitions[number]) }

// Skip moves past a record that is not data, such as a transaction's marker.
func (op *Source) Skip(number int32, offset int64) { op.pass(op.partitions[number], offset) }

// pass moves past an offset, and reports whether it is within the read.
func (op *Source) pass(p *partition, offset int64) bool {
	if op.finished(p) {
		return false
	}
	op.change()
	p.Position, p.Earliest = offset+1, false
	if op.Read.Bounded && offset >= p.Stop {
		p.Position = p.Stop
		return false
	}
	return true
}

// Consume takes the next record of an open partition.
func (op *Source) Consume(r *spec.Record, now window.Time) error {
	p := op.partitions[r.Partition]
	if !op.pass(p, r.Offset) {
		return nil
	}
	op.slot.setClock(now)

	var found watermark.Finding
	at, ok := op.eventTime(r)
	if ok && op.hasWatermark() {
		found = p.Observe(watermark.Reading{Offset: r.Offset, Time: at}, op.slot.wall, op.rules)
	}
	if found.Kind != watermark.Ordinary {
		op.noteFinding(r.Partition, found)
	}
	switch {
	case !ok:
		p.last = wire.UntimedRecord
	case found.Stray():
		p.last = wire.StrayRecord
	default:
		p.last = wire.TimedRecord
	}
	// A partition that gets only strays would otherwise hold the watermark for ever.
	if !found.Stray() {
		p.idle, p.lastActive = false, now
	}
	if !ok || at > window.Global.Last() {
		at = p.Watermark
	}
	op.slot.State.Reserve(len(r.Key) + len(r.Value))
	output := 0
	if op.resumes != nil {
		output, op.body = op.resumes.outputFor(r), append(op.body[:0], r.Value...)
	} else {
		op.body = r.Append(op.body[:0])
	}
	op.out = element.AppendPrefixed(op.Outputs[0].Windows.AppendHeader(op.out[:0], at, window.Global, window.NoFiring), op.body)
	return op.slot.explain(op.emit(output, op.out))
}

func (op *Source) eventTime(r *spec.Record) (window.Time, bool) {
	at, ok := window.Time(r.Timestamp), r.Timestamp >= 0
	if op.Read.EventTime != nil {
		t, has := op.Read.EventTime(r)
		at, ok = window.At(t), has
	}
	return at, ok && at >= window.MinTime
}

func (*Source) receive(int, []byte) error { return errNoInput }

// report gives the node's tracker the combined mark of the partitions.
func (op *Source) report() {
	if !op.hasWatermark() {
		op.tracker.Report(op.self(), watermark.Final) // That is the mark which neither holds nor pulls any other.
		return
	}
	if op.stopped() && !op.awaitsTable() { // The end releases elements that wait in a lookup, so it must follow the rows.
		op.tracker.Report(op.self(), watermark.Final)
	}
	if op.stopped() || !op.probes.opened || op.probes.withheld {
		return
	}
	op.marks = op.marks[:0]
	for _, p := range op.partitions {
		if p != nil && !op.finished(p) {
			op.marks = append(op.marks, p.Mark(p.idle, op.strays.survey))
		}
	}
	if len(op.marks) == 0 && !op.Read.Bounded {
		op.marks = append(op.marks, watermark.Mark{Time: op.vacant, Idle: true})
	}
	op.tracker.Report(op.self(), watermark.Combine(op.marks))
}

func (op *Source) describe(progress *wire.Progress) {
	progress.Loading, progress.AwaitsTable = op.load != nil && !op.load.done(), op.awaitsTable()
	for i, p := range op.partitions {
		if p != nil && op.probes.opened && !op.probes.withheld && op.Read.Bounded {
			progress.Done, progress.Total = progress.Done+float64(p.Position-p.opening), progress.Total+float64(p.Stop-p.opening)
		}
		if p != nil && !op.finished(p) {
			progress.Partitions = append(progress.Partitions, wire.PartitionProgress{Number: int32(i), Position: p.Position, Watermark: p.Watermark, Idle: p.idle, Last: p.last})
		}
	}
}

func (*Source) advance(watermark.Mark) (window.Time, error) { return watermark.NoHold, nil }

// Position is the offset of the next record to read from a partition.
type Position struct {
	Partition int32
	Offset    int64
	// LeaderEpoch is Kafka's, of the record before Offset, if HasEpoch is set.
	LeaderEpoch int32
	HasEpoch    bool
}

// positions returns none until the partitions are open: their leader epochs would replace known ones with none.
func (op *Source) positions() []Position {
	if !op.probes.opened || op.probes.withheld {
		return nil
	}
	var all []Position
	for i, p := range op.partitions {
		if p == nil {
			continue
		}
		at := Position{Partition: int32(i), Offset: p.Position}
		if op.LeaderEpoch != nil && !op.finished(p) {
			at.LeaderEpoch, at.HasEpoch = op.LeaderEpoch(at.Partition, at.Offset)
		}
		all = append(all, at)
	}
	return all
}

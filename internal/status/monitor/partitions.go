package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// This file says which source partitions hold a watermark, and why.

// condition is what keeps a partition's watermark where it is, as a predicate for one and for several.
type condition struct{ one, several string }

var (
	awaitsTable = condition{"waits until a table is loaded", "wait until a table is loaded"}
	heldBack    = condition{"is paused until an inbox has drained", "are paused until an inbox has drained"}
	neverTimed  = condition{"has given no record with an event time", "have given no record with an event time"}
	untimed     = condition{"has last given a record with no event time", "have last given records with no event time"}
	stray       = condition{"has last given a stray time, which no watermark follows", "have last given stray times, which no watermark follows"}
	flowing     = condition{"is being read", "are being read"}
	timeless    = condition{"is being read, but its event times come no further", "are being read, but their event times come no further"}
	unread      = condition{"has records that are not being read", "have records that are not being read"}
	empty       = condition{"has given no record yet", "have given no record yet"}
	unsettled   = condition{"has given no event time yet that a watermark can follow", "have given no event time yet that a watermark can follow"}
	exhausted   = condition{"has had no newer record", "have had no newer record"}
	quiet       = condition{"has had no newer record, and is not yet idle", "have had no newer record, and are not yet idle"}
)

type partitionKey struct {
	op     *plan.Op
	topic  string
	number int32
}

// lastRead is a partition's position, and the tick at which it had last moved. That is zero until it has.
type lastRead struct {
	position int64
	at       time.Time
}

// readingFor is how long after it has moved a partition counts as being read.
const readingFor = 5 * time.Second

// partition is one that a source has still to read, in whichever slot.
type partition struct {
	wire.PartitionProgress
	op    *plan.Op
	topic string
	slot  int
	// backlog is set if Kafka has records after its position.
	backlog bool
}

func (p partition) mark() watermark.Mark { return watermark.Mark{Time: p.Watermark, Idle: p.Idle} }

// partitionsOf has none for a source that holds no watermark, such as a table.
func (s *scene) partitionsOf(op *plan.Op) []partition {
	source, isSource := op.Spec.(*plan.Source)
	all, known := s.partitions[op]
	if known || !isSource || source.Table || source.Resumes {
		return all
	}
	ends := map[partitionKey]int64{}
	for _, surveyed := range s.sources {
		if surveyed.Lag != nil && *surveyed.Lag > 0 {
			ends[partitionKey{op, surveyed.Topic, surveyed.Partition}] = surveyed.End
		}
	}
	for slot, operators := range s.places {
		if operators != nil {
			for _, p := range operators[s.opAt[op]].Partitions {
				topic := cmp.Or(p.Topic, source.Topic)
				all = append(all, partition{p, op, topic, slot, ends[partitionKey{op, topic, p.Number}] > p.Position})
			}
		}
	}
	slices.SortFunc(all, func(a, b partition) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.Number, b.Number))
	})
	s.partitions[op] = all
	return all
}

// noteReads comes at each tick.
func (s *scene) noteReads() {
	for _, op := range s.Plan.Ops {
		for _, p := range s.partitionsOf(op) {
			key := partitionKey{op, p.topic, p.Number}
			if last, known := s.reads[key]; !known {
				s.reads[key] = lastRead{position: p.Position}
			} else if last.position != p.Position {
				s.reads[key] = lastRead{p.Position, s.now}
			}
		}
	}
}

func (t *trail) conditionOf(p partition) condition {
	last, known := t.reads[partitionKey{p.op, p.topic, p.Number}]
	reading := p.Last != wire.NoRecord && (known && last.position != p.Position || t.now.Sub(last.at) < readingFor)
	started := p.Watermark > window.MinTime
	switch {
	case t.places[p.slot][t.opAt[p.op]].AwaitsTable:
		return awaitsTable
	case t.figures[p.slot].Paused:
		return heldBack
	case p.Idle && started && !reading && !p.backlog:
		return exhausted
	case p.Last == wire.UntimedRecord && !started:
		return neverTimed
	case p.Last == wire.UntimedRecord && t.still:
		return untimed
	case p.Last == wire.StrayRecord && (t.still || !started):
		return stray
	case reading && t.still && t.now.Sub(last.at) < settledAfter-TickInterval:
		return timeless
	case reading && !t.still:
		return flowing
	case p.backlog && !reading:
		return unread
	case p.Last == wire.NoRecord:
		return empty
	case !started:
		return unsettled
	}
	return quiet
}

// atSource names the partition that decides, with all others that would hold the watermark if it did not.
func (t *trail) atSource() (reason string) {
	read, all := t.op.Spec.(*plan.Source), t.partitionsOf(t.op)
	here := slices.DeleteFunc(slices.Clone(all), func(p partition) bool { return p.slot != t.OriginSlot })
	// A slot with no partition, or only idle ones, follows those of the others.
	decider, found := t.deciding(here)
	if !found || decider.Idle {
		if slot, unknown := t.troubledReader(read, all); unknown {
			t.OriginSlot = slot
			return t.inTroubledSlot()
		}
		decider, found = t.deciding(all)
	}
	if !found {
		return fmt.Sprintf("no partition of %s is open yet", read.Subject())
	}
	t.OriginSlot = decider.slot
	if t.troubled(decider.slot) {
		return t.inTroubledSlot()
	}

	cause := t.conditionOf(decider)
	conditions, holders := []condition{cause}, map[condition][]partition{}
	for _, op := range sourcesOf(t.root, map[*plan.Op]bool{}) {
		for _, p := range t.partitionsOf(op) {
			if t.troubled(p.slot) || p.Idle != decider.Idle {
				continue
			}
			c := t.conditionOf(p)
			if p.Watermark != decider.Watermark && (c != cause || c == flowing || op != decider.op) {
				continue
			}
			holders[c] = append(holders[c], p)
			if !slices.Contains(conditions, c) {
				conditions = append(conditions, c)
			}
		}
	}
	clauses := make([]string, len(conditions))
	for i, c := range conditions {
		clauses[i] = clause(holders[c], c)
	}
	return strings.Join(clauses, "; ")
}

func (t *trail) deciding(partitions []partition) (found partition, ok bool) {
	for _, p := range partitions {
		if !ok || t.holds(p.mark(), found.mark()) {
			found, ok = p, true
		}
	}
	return found, ok
}

// troubledReader finds a slot that does not work, and has a partition of the read or may have one.
func (t *trail) troubledReader(read *plan.Source, known []partition) (slot int, found bool) {
	for _, source := range t.sources {
		if t.slotAt(source.Slot) != nil && t.troubled(source.Slot) && t.slots[source.Slot].State != Done && read.Reads(source.Topic) {
			return source.Slot, true
		}
	}
	for slot := range t.slots {
		if t.troubled(slot) && len(t.sources) == 0 && (len(known) == 0 || slices.ContainsFunc(known, func(p partition) bool { return p.slot == slot })) {
			return slot, true
		}
	}
	return 0, false
}

// sourcesOf returns the operators with no input whose watermarks reach op, but for those that have been seen.
func sourcesOf(op *plan.Op, seen map[*plan.Op]bool) (found []*plan.Op) {
	if seen[op] {
		return nil
	}
	seen[op] = true
	if len(op.Inputs) == 0 {
		return []*plan.Op{op}
	}
	for _, in := range mainInputs(op) {
		found = append(found, sourcesOf(in.From, seen)...)
	}
	return found
}

const mostNamedTopics = 4

// clause gives, for example, "partitions 0 to 2 of topic a and partition 1 of topic b have given no record yet".
func clause(partitions []partition, c condition) string {
	var topics, subjects []string
	numbers := map[string][]int32{}
	for _, p := range partitions {
		if numbers[p.topic] == nil {
			topics = append(topics, p.topic)
		}
		numbers[p.topic] = append(numbers[p.topic], p.Number)
	}
	count := 0
	for _, topic := range topics {
		sorted, noun := slices.Compact(slices.Sorted(slices.Values(numbers[topic]))), "partition"
		count += len(sorted)
		if len(sorted) > 1 {
			noun += "s"
		}
		subjects = append(subjects, fmt.Sprintf("%s %s of topic %s", noun, enumerate(ranges(sorted)), topic))
	}
	if len(subjects) > mostNamedTopics {
		subjects = append(subjects[:mostNamedTopics-1], fmt.Sprintf("partitions of %d more topics", len(subjects)-mostNamedTopics+1))
	}
	if count == 1 {
		return subjects[0] + " " + c.one
	}
	return enumerate(subjects) + " " + c.several
}

// ranges writes three or more numbers in a row as "0 to 2".
func ranges(sorted []int32) (texts []string) {
	for len(sorted) > 0 {
		length := 1
		for length < len(sorted) && sorted[length] == sorted[0]+int32(length) {
			length++
		}
		if length < 3 {
			texts, sorted = append(texts, strconv.Itoa(int(sorted[0]))), sorted[1:]
		} else {
			texts, sorted = append(texts, fmt.Sprintf("%d to %d", sorted[0], sorted[length-1])), sorted[length:]
		}
	}
	return texts
}

func enumerate(texts []string) string {
	if last := len(texts) - 1; last > 0 {
		return strings.Join(texts[:last], ", ") + " and " + texts[last]
	}
	return strings.Join(texts, "")
}

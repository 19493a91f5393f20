package seek

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// Place is a kind of position in a partition.
type Place uint8

// The places.
const (
	Start Place = iota + 1
	End
	// AtTime is the first record whose timestamp is at or after a time.
	AtTime
	AtOffset
)

// Target is where a read is to go on.
type Target struct {
	Place Place
	// Offset is for AtOffset, and Time for AtTime.
	Offset int64
	Time   window.Time
}

// Extent is the offsets that a partition has for a reader of committed records. AtTime is that of the target's time.
type Extent struct{ Start, End, AtTime int64 }

// Move is the change of one position.
type Move struct {
	Read
	Partition int
	From, To  int64
	// Again counts the offsets from To up to From that the partition has, and Passed those from From up to To.
	Again, Passed int64
	// Watermark is the partition's, before any is lowered.
	Watermark window.Time
}

// Move moves a read's positions in the given partitions, or in all. The extents are by partition.
func (a *Application) Move(r Read, partitions []int, extents []Extent, to Target) (moves []Move, err error) {
	for _, number := range partitions {
		if number >= len(extents) {
			return nil, fmt.Errorf("topic %s has no partition %d: its last is %d", r.Topic, number, len(extents)-1)
		}
	}
	if !r.Bounded {
		a.addPartitions(r, extents)
	}
	for number, extent := range extents {
		s := a.slots[wire.SlotOfPartition(r.Topic, number, len(a.slots))]
		read := s.reads[r.Step]
		switch named := slices.Contains(partitions, number); {
		case !named && len(partitions) > 0:
		case read == nil:
			return nil, notBegun(r)
		case read.Share(r.Topic, r.TopicID).Partition(number) != nil:
			move, err := s.move(Move{Read: r, Partition: number}, read.Share(r.Topic, r.TopicID).Partitions[number], extent, to)
			if err != nil {
				return nil, fmt.Errorf("topic %s, partition %d: %w", r.Topic, number, err)
			}
			moves = append(moves, move)
		case named:
			return nil, fmt.Errorf("topic %s, partition %d was added after the bounded read %q had begun, and is no part of that", r.Topic, number, r.Step)
		}
	}
	return moves, nil
}

// addPartitions gives the slots those that the topic has got since, as they would find them at their next start.
func (a *Application) addPartitions(r Read, extents []Extent) {
	for i, s := range a.slots {
		read := s.reads[r.Step]
		if read == nil {
			continue
		}
		share := read.Share(r.Topic, r.TopicID)
		if share == nil && !read.Many {
			continue
		} else if share == nil {
			share = &wire.TopicShare{Name: r.Topic, ID: r.TopicID}
			read.Topics = append(read.Topics, share)
		}
		for number := len(share.Partitions); number < len(extents); number++ {
			var p *wire.Partition
			if wire.SlotOfPartition(r.Topic, number, len(a.slots)) == i {
				p = &wire.Partition{Position: extents[number].Start, Earliest: true, Watermark: read.Vacant}
			}
			if p != nil && !r.Table {
				p.Watermark = max(read.Vacant, s.outMark(r.Step).Time)
			}
			share.Partitions = append(share.Partitions, p)
		}
	}
}

func (s *slot) move(m Move, p *wire.Partition, extent Extent, to Target) (Move, error) {
	if m.From, m.Watermark = p.Position, withoutClaim(p.Watermark); p.Earliest {
		m.From = max(m.From, extent.Start)
	}
	if m.Bounded {
		extent.Start, extent.End = min(extent.Start, p.Stop), min(extent.End, p.Stop)
	}
	switch to.Place {
	case Start:
		m.To = extent.Start
	case End:
		m.To = extent.End
	case AtTime:
		m.To = min(extent.AtTime, extent.End)
	case AtOffset:
		if m.To = to.Offset; m.To < extent.Start || m.To > extent.End {
			return m, fmt.Errorf("offset %d is out of range: the read can go on from %d to %d", m.To, extent.Start, extent.End)
		}
	}
	if m.Bounded && !m.Table && m.To != m.From && s.outMark(m.Step).Finished() {
		return m, fmt.Errorf("the bounded read %q has finished there, which later steps have been told; to read it again, use `weir app reset`", m.Step)
	}
	m.Again, m.Passed = max(min(m.From, extent.End)-m.To, 0), max(m.To-m.From, 0)
	// Retention may take the first records before the application starts.
	p.Position, p.Earliest = m.To, to.Place == Start
	if m.To != m.From {
		p.Watermark = m.Watermark
	}
	return m, nil
}

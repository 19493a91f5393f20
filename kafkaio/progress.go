package kafkaio

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// progress is the restriction of a read: what is left of some partitions, and how
// far event time has come in each. Its times are milliseconds since the Unix epoch.
type progress struct {
	// TopicID is the topic's id, followed by what the cursors remember of stray times, if anything.
	// A field for that would change the coder, and with it what a runner's checkpoints must hold.
	TopicID []byte
	Cursors []cursor
	// Watermark never falls, though a partition may wake up, or be added, behind it.
	Watermark int64
}

// cursor is the offsets from Next up to End of one partition.
type cursor struct {
	Partition int32
	Next, End int64
	// Backlog is how many offsets were left to read at the last fetch.
	Backlog   int64
	Watermark int64
	// QuietSince is when the partition was first found with nothing to read, or zero if it had something.
	QuietSince int64
	Idle       bool
}

const (
	noEnd       = math.MaxInt64
	noWatermark = int64(mtime.MinTimestamp)
)

func newCursor(partition int32, next, end int64) cursor {
	return cursor{Partition: partition, Next: next, End: end, Watermark: noWatermark}
}

func (c cursor) unfinished() bool { return c.Next < c.End }

func (p progress) clone() progress {
	p.Cursors = slices.Clone(p.Cursors)
	return p
}

func (p progress) finished() bool { return !slices.ContainsFunc(p.Cursors, cursor.unfinished) }

func (p progress) backlog() (offsets float64) {
	for _, c := range p.Cursors {
		offsets += float64(c.Backlog)
	}
	return offsets
}

// fetched notes a broker's answer, with the number of its records that were not strays. Only an
// answer can make a partition idle, so neither a slow pipeline nor a lost broker does.
func (c *cursor) fetched(records int, highWatermark int64, now time.Time, src *source) {
	c.Backlog = max(min(highWatermark, c.End)-c.Next, 0)
	if records > 0 || c.Backlog > 0 {
		c.QuietSince, c.Idle = 0, false
		return
	}
	if c.QuietSince == 0 {
		c.QuietSince = now.UnixMilli()
	}
	c.Idle = now.Sub(time.UnixMilli(c.QuietSince)) >= src.IdleTimeout
}

const topicIDBytes = 16

// partitions returns the watermark of each cursor, which advance takes back.
func (p progress) partitions() []watermark.Partition {
	all := make([]watermark.Partition, len(p.Cursors))
	memories := p.TopicID[min(topicIDBytes, len(p.TopicID)):]
	for i, c := range p.Cursors {
		all[i].Watermark = window.Time(c.Watermark)
		if n, err := binary.Decode(memories, binary.BigEndian, &all[i].Memory); err == nil {
			memories = memories[n:]
		}
	}
	return all
}

func (p *progress) keep(partitions []watermark.Partition) {
	id := make([]byte, topicIDBytes)
	copy(id, p.TopicID)
	remembers := slices.ContainsFunc(partitions, func(part watermark.Partition) bool { return part.Memory != watermark.Memory{} })
	for i, part := range partitions {
		p.Cursors[i].Watermark = int64(part.Watermark)
		if remembers {
			id, _ = binary.Append(id, binary.BigEndian, part.Memory) // It fails only for a type of no fixed size.
		}
	}
	p.TopicID = id
}

// advance moves the watermark to the lowest of the partitions that are not idle or, if all are, to the highest.
// It returns the partitions that have begun to follow a stream which is wholly in the future.
func (p *progress) advance(partitions []watermark.Partition, now window.Time, src *source) (followed []finding) {
	if len(p.Cursors) == 0 {
		return nil
	}
	rules := src.rules()
	var survey watermark.Survey
	for i, c := range p.Cursors {
		if c.Idle && src.FollowClock {
			partitions[i].MoveTo(now.Add(-rules.OutOfOrder), now, rules)
		}
		survey.Add(partitions[i].Mark(c.Idle, watermark.Survey{}), now, rules)
	}
	marks := make([]watermark.Mark, len(partitions))
	for i, c := range p.Cursors {
		if partitions[i].Settle(survey, now, rules) {
			followed = append(followed, finding{i, partitions[i].Followed(c.Next-1, rules)})
		}
		marks[i] = watermark.Mark{Time: partitions[i].Watermark, Idle: c.Idle}
	}
	reach, lowest := watermark.Combine(marks).Reach(), window.Global.Last()
	for i, c := range p.Cursors {
		if c.Idle {
			partitions[i].MoveTo(reach, now, rules)
		}
		lowest = min(lowest, partitions[i].Watermark)
	}
	p.Watermark = max(p.Watermark, int64(lowest))
	p.keep(partitions)
	return followed
}

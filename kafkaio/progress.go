package kafkaio

import (
	"math"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
)

// progress is the restriction of a read: what is left of some partitions, and how
// far event time has come in each. Its times are milliseconds since the Unix epoch.
type progress struct {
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

// observe notes the event time of a record.
func (c *cursor) observe(t time.Time, src *source) {
	c.Watermark = max(c.Watermark, t.UnixMilli()-src.OutOfOrder.Milliseconds())
}

// fetched notes a broker's answer. Only an answer can make a partition idle, so
// neither a slow pipeline nor a lost broker does.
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
	if c.Idle && src.FollowClock {
		c.observe(now, src)
	}
}

// advance moves the watermark to the lowest of the partitions that are not idle or, if all are, to the highest.
func (p *progress) advance() {
	lowest, highest := int64(math.MaxInt64), noWatermark
	for _, c := range p.Cursors {
		highest = max(highest, c.Watermark)
		if !c.Idle {
			lowest = min(lowest, c.Watermark)
		}
	}
	p.Watermark = max(p.Watermark, min(lowest, highest))
}

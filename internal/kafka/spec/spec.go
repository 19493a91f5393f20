// Package spec is what kafkaio and the runner agree on: the encoding of a
// Kafka record as a Beam element, and the settings of a read or a write, which
// the runner takes from kafkaio's DoFns to run them natively. It has no Kafka client.
package spec

import (
	"time"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// Start is where a read begins in the partitions that its topic has at first.
type Start uint8

// The places at which a read can begin.
const (
	Earliest Start = iota
	Latest
	AtTime
)

// Read is the settings of a kafkaio.Read, with its defaults filled in.
type Read struct {
	Cluster Cluster
	Topic   string
	Start   Start
	// StartTime is the least record timestamp, if Start is AtTime.
	StartTime time.Time
	// Bounded ends the read at the offsets that the partitions had when it started.
	Bounded bool
	// Table is set for a kafkaio.Table. It holds no watermark, and the streams that look it up wait until it is loaded.
	Table bool
	// Resumes is set for the runner's own read of an application's resume topic, which is on the runner's cluster.
	Resumes bool

	// EventTime, if not nil, replaces the record's timestamp. A record for which it
	// returns false moves no watermark, and gets the time of the watermark. It
	// never panics, and may be called from several goroutines.
	EventTime func(*Record) (time.Time, bool) `json:"-"`
	// OutOfOrder is how far a partition's watermark stays behind its highest event time.
	OutOfOrder time.Duration
	// MaxAhead and MaxJump are those of watermark.Rules, which also says what zero means.
	MaxAhead, MaxJump time.Duration
	// IdleTimeout is how long a partition must have no record and no backlog to stop holding the watermark.
	IdleTimeout time.Duration
	// FollowClock moves an idle partition's watermark with the wall clock, less OutOfOrder.
	FollowClock bool
	// SkipDeleted goes on, with a warning and a counter, when retention has deleted unread records.
	SkipDeleted bool
}

// Rules says how the read's event times move its watermarks.
func (r *Read) Rules() watermark.Rules {
	return watermark.Rules{
		OutOfOrder:  window.Time(r.OutOfOrder.Milliseconds()),
		MaxAhead:    window.Time(r.MaxAhead.Milliseconds()),
		MaxJump:     window.Time(r.MaxJump.Milliseconds()),
		IdleTimeout: window.Time(r.IdleTimeout.Milliseconds()),
	}
}

// Write is the settings of a kafkaio.Write.
type Write struct {
	Cluster Cluster
	Topic   string
	// AtLeastOnce keeps the write out of the runner's transactions: its DoFn runs like any other.
	AtLeastOnce bool
	// DeadLetters is set if it is that of a dlq.Write.
	DeadLetters bool
}

// Reader is a splittable DoFn on an Impulse, with one output of records, that the runner replaces with a source of its own.
type Reader interface{ WeirRead() Read }

// Writer is a DoFn on records, with no output, that the runner replaces with a sink of its own.
type Writer interface{ WeirWrite() Write }

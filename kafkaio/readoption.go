package kafkaio

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// ReadOption changes what [Read], [ReadTopics] and [ReadPattern] do.
type ReadOption struct{ apply func(*source) error }

const defaultIdleTimeout = 30 * time.Second

// StartAtLatest skips what the topic holds when the job first starts. A job that resumes goes on where it was.
func StartAtLatest() ReadOption {
	return ReadOption{func(s *source) error { return s.startAt(spec.Latest, 0) }}
}

// StartAt starts each partition at its first record whose Kafka timestamp is t or
// later, or at its end if there is none. A job that resumes goes on where it was.
func StartAt(t time.Time) ReadOption {
	// Kafka gives negative times other meanings.
	return ReadOption{func(s *source) error { return s.startAt(spec.AtTime, max(t.UnixMilli(), 0)) }}
}

func (s *source) startAt(start spec.Start, millis int64) error {
	if s.Start != spec.Earliest {
		return errors.New("it is given more than one of StartAt and StartAtLatest")
	}
	s.Start, s.StartMillis = start, millis
	return nil
}

// StopAtEnd ends the read at the offsets that the partitions have when the job
// first starts, which makes the collection bounded.
func StopAtEnd() ReadOption {
	return ReadOption{func(s *source) error {
		s.Bounded = true
		return nil
	}}
}

// OutOfOrder keeps each partition's watermark d behind the highest event time
// read from it. A record that is further behind may be late. The default is zero.
func OutOfOrder(d time.Duration) ReadOption {
	return ReadOption{func(s *source) error {
		if d < 0 {
			return fmt.Errorf("OutOfOrder(%v) is negative", d)
		}
		s.OutOfOrder = d
		return nil
	}}
}

// MaxAhead is how far an event time may be ahead of the reader's clock. One that is
// further ahead is a stray: its record is delivered, counted and logged, but does not
// move the watermark, and so makes no other record late. The watermark still follows a
// stream that is wholly in the future. The default is one second.
func MaxAhead(d time.Duration) ReadOption {
	return ReadOption{func(s *source) error {
		if d < time.Millisecond {
			return fmt.Errorf("MaxAhead(%v) is less than a millisecond", d)
		}
		s.MaxAhead = d
		return nil
	}}
}

// MaxJump also takes an event time for a stray, as [MaxAhead] does, if it is more than
// d past the highest before it in its partition. That protects a backfill, where a wrong
// time may be far ahead of its neighbours and yet in the past. Choose d above the longest
// real gap: after a longer one, the watermark waits for 100 records. By default there is no bound.
func MaxJump(d time.Duration) ReadOption {
	return ReadOption{func(s *source) error {
		if d < time.Millisecond {
			return fmt.Errorf("MaxJump(%v) is less than a millisecond", d)
		}
		s.MaxJump = d
		return nil
	}}
}

// IdleTimeout is how long a partition must have no record and no backlog before it
// stops holding the watermark back. What it gets afterwards may be late. The default is 30 seconds.
func IdleTimeout(d time.Duration) ReadOption {
	return ReadOption{func(s *source) error {
		if d <= 0 {
			return fmt.Errorf("IdleTimeout(%v) is not positive", d)
		}
		s.IdleTimeout = d
		return nil
	}}
}

// FollowClock moves an idle partition's watermark with the wall clock, less
// [OutOfOrder], so that windows close on a silent topic. Without it the watermark
// stops at that of the furthest partition. Use it only if event time is close to real time.
func FollowClock() ReadOption {
	return ReadOption{func(s *source) error {
		s.FollowClock = true
		return nil
	}}
}

// SkipDeleted goes on from the earliest record left, with a warning and a counter,
// when retention has deleted records before they were read. Without it the job fails.
func SkipDeleted() ReadOption {
	return ReadOption{func(s *source) error {
		s.SkipDeleted = true
		return nil
	}}
}

package watermark

import "github.com/weirstream/weir/internal/model/window"

// Message says what has been found, and the way out, for a log.
func (f Finding) Message() string {
	switch f.Kind {
	case Ahead:
		return "a record's time is ahead of the clock; it is delivered, but does not move the watermark (see kafkaio.MaxAhead)"
	case Jump:
		return "a record's time is too far ahead of those before it; it is delivered, but does not move the watermark (see kafkaio.MaxJump)"
	case Followed:
		return "a partition has only stray times, so its watermark now follows them; records with earlier times will be late"
	default:
		return "a record's time is ordinary"
	}
}

// LogQuota lets each of a few findings into a log, and keeps a flood of them out.
type LogQuota struct {
	until window.Time
	// used is by kind, since Followed comes just when the strays have used theirs up.
	used     [Followed + 1]int
	unlogged int64
}

const quotaLines, quotaInterval = 10, 60_000

// Take reports whether a finding may be logged, and then how many were not since the last that was.
func (q *LogQuota) Take(f Finding, now window.Time) (unlogged int64, ok bool) {
	if now >= q.until {
		*q = LogQuota{until: now + quotaInterval, unlogged: q.unlogged}
	}
	if q.used[f.Kind] == quotaLines {
		q.unlogged++
		return 0, false
	}
	q.used[f.Kind]++
	unlogged, q.unlogged = q.unlogged, 0
	return unlogged, true
}

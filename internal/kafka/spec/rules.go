package spec

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Rules are what a topic demands of each record.
type Rules struct {
	// Known is false if the topic's settings may not be described. The size is then Kafka's default, and no other setting is applied.
	Known bool
	// Size is the largest Record.Size.
	Size int
	// NeedsKey is set if the topic refuses a null key.
	NeedsKey bool
	// Partitions is their number.
	Partitions int

	ahead, behind timeBound
	// recompresses is set if the broker may build each batch anew, which it cannot do with a negative timestamp.
	recompresses bool
}

// timeBound is how far a timestamp may be from the broker's clock, in milliseconds. It has no setting if there is no bound.
type timeBound struct {
	setting string
	limit   int64
}

// BoundTimes takes the bounds on timestamps from a topic's settings.
func (r *Rules) BoundTimes(settings map[string]string) {
	codec := settings["compression.type"]
	r.recompresses = codec != "" && codec != "producer"
	if settings["message.timestamp.type"] != "LogAppendTime" {
		r.ahead, r.behind = boundOf(settings, "message.timestamp.after.max.ms"), boundOf(settings, "message.timestamp.before.max.ms")
	}
}

// boundOf falls back on the one setting that bounds both sides, as a broker before Kafka 4.0 does.
func boundOf(settings map[string]string, own string) timeBound {
	for _, setting := range []string{own, "message.timestamp.difference.max.ms"} {
		if limit, err := strconv.ParseInt(settings[setting], 10, 64); err == nil && limit < math.MaxInt64 {
			return timeBound{setting, limit}
		}
	}
	return timeBound{}
}

// widestMargin, in milliseconds, allows for the time until a record reaches the broker, and for the two clocks' difference.
const widestMargin = 10_000

func (b timeBound) refuses(distance int64) bool {
	return b.setting != "" && distance > b.limit-min(b.limit/10, widestMargin)
}

// CheckTimestamp refuses a timestamp that cannot be written to the topic now, or is within a small margin of that.
func (r *Rules) CheckTimestamp(timestamp, now time.Time) error {
	if timestamp.IsZero() {
		return nil
	}
	record := Record{Timestamp: timestamp.UnixMilli()}
	if err := record.CheckTimestamp(); err != nil {
		return err
	}
	if r.recompresses && record.Timestamp < -1 { // Kafka takes -1 for no timestamp.
		return fmt.Errorf("its timestamp, %s, is before 1970, which a topic with a compression.type of its own refuses", timestamp.UTC().Format(time.RFC3339Nano))
	}
	ahead := record.Timestamp - now.UnixMilli()
	bound, side := r.ahead, "ahead of"
	if ahead < 0 {
		bound, side = r.behind, "behind"
	}
	if !bound.refuses(max(ahead, -ahead)) {
		return nil
	}
	return fmt.Errorf("its timestamp, %s, is too far %s the clock for the topic's %s of %d", timestamp.UTC().Format(time.RFC3339Nano), side, bound.setting, bound.limit)
}

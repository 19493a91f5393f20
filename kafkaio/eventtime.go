package kafkaio

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/weirstream/weir/internal/compose/initpos"
)

type eventTimeFunc func(Record) (time.Time, bool)

// eventTimes is written only during package initialisation, which a worker repeats.
var eventTimes = map[string]eventTimeFunc{}

// undeclared is the key of a function that only the process that built the pipeline has.
const undeclared = "undeclared"

// EventTime takes each record's event time from fn in place of its timestamp. If
// fn returns false or panics, the record is still read: it gets the time of the
// watermark, and does not move it. fn may be called from several goroutines at once,
// and must not keep the record's key or values, whose memory is reused.
//
// Declare the option at package level, which is how fn reaches a worker in another process:
//
//	var byOrderDate = kafkaio.EventTime(orderDate)
//
// One that is made later works on Weir, where every process builds the pipeline.
// On any other runner it fails the job before a record is read.
func EventTime(fn func(Record) (time.Time, bool)) ReadOption {
	key := undeclared
	if position, ok := initpos.Caller(); ok {
		// A loop or a helper can declare several functions from one position.
		for ordinal := 0; key == undeclared || eventTimes[key] != nil; ordinal++ {
			key = fmt.Sprintf("%s#%d", position, ordinal)
		}
		eventTimes[key] = fn
	}
	return ReadOption{func(s *source) error {
		if fn == nil {
			return errors.New("EventTime was given a nil function")
		}
		s.EventTimeKey, s.eventTime = key, fn
		return nil
	}}
}

// declaredEventTime finds the function on a worker.
func declaredEventTime(key string) (eventTimeFunc, error) {
	switch fn := eventTimes[key]; {
	case key == "":
		return func(r Record) (time.Time, bool) { return r.Timestamp, !r.Timestamp.IsZero() }, nil
	case key == undeclared:
		return nil, errors.New("kafkaio.EventTime was called after package initialisation, so this runner's workers do not have its function; " +
			"declare it at package level: var myOption = kafkaio.EventTime(...)")
	case fn == nil:
		return nil, fmt.Errorf("this worker has no kafkaio.EventTime at %s; build the worker from the same source as the program that submits the job", key)
	default:
		return fn, nil
	}
}

var earliestTime, latestTime = mtime.MinTimestamp.ToTime(), time.UnixMilli(math.MaxInt64)

// timeOf gives a table's record its timestamp if fn finds no time, as in a tombstone. A table has no watermark to take one from.
func (s *source) timeOf(fn eventTimeFunc, r Record) (time.Time, bool) {
	t, ok := fn.guarded(r)
	if !ok && s.Table {
		return r.Timestamp, !r.Timestamp.IsZero()
	}
	return t, ok
}

// guarded also rejects a time that is too early for Beam, or too late for 64 bits of
// milliseconds. One that is only too late for Beam is a stray, and is reported as such.
func (fn eventTimeFunc) guarded(r Record) (t time.Time, ok bool) {
	defer func() { _ = recover() }()
	if t, ok := fn(r); ok && t.After(earliestTime) && t.Before(latestTime) {
		return t, true
	}
	return time.Time{}, false
}

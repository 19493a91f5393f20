package steps

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
)

func init() { Declare(TimedPair{}, EmitAtItsTime) }

// TimedPair is a key and a value at a time, in seconds.
type TimedPair struct {
	Key   string
	Value int
	At    float64
}

// EmitAtItsTime turns a TimedPair into a KV with that event time.
func EmitAtItsTime(e TimedPair) (beam.EventTime, string, int) {
	return mtime.FromMilliseconds(InMillis(e.At)), e.Key, e.Value
}

// InMillis converts seconds to Beam's unit of time.
func InMillis(seconds float64) int64 { return int64(seconds * 1000) }

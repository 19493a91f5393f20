// Package script has the events of a TestStream, in a form that reads as a scenario.
package script

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/weirstream/weir/test/internal/steps"
)

// Event is one event of a TestStream. Event times are in seconds.
type Event func(*teststream.Config) error

// Arrive adds the values of a key, all in one event.
func Arrive(at float64, key string, values ...int) Event {
	return func(c *teststream.Config) error {
		var all []steps.TimedPair
		for _, v := range values {
			all = append(all, steps.TimedPair{Key: key, Value: v, At: at})
		}
		return c.AddElementList(steps.InMillis(at), all)
	}
}

// WatermarkTo advances the watermark.
func WatermarkTo(at float64) Event {
	return func(c *teststream.Config) error { return c.AdvanceWatermark(steps.InMillis(at)) }
}

// Elapse advances the processing time.
func Elapse(d time.Duration) Event {
	return func(c *teststream.Config) error {
		c.AdvanceProcessingTime(d.Milliseconds())
		return nil
	}
}

// Elements adds values of any one type.
func Elements(at float64, values ...any) Event {
	return func(c *teststream.Config) error { return c.AddElements(steps.InMillis(at), values...) }
}

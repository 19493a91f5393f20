// Package window is Beam's model of event time: timestamps, windows, panes and
// the rules that decide when a window's values are emitted. It is pure: no I/O,
// clock, goroutine or proto.
package window

import (
	"fmt"
	"math"
	"time"
)

// Time is a point in event or processing time, in milliseconds since the Unix epoch.
type Time int64

const (
	// MinTime is before every timestamp. It is the watermark of an input that has not reported.
	MinTime Time = math.MinInt64 / 1000
	// MaxTime is after every window. It is the watermark of an input that has finished.
	MaxTime Time = math.MaxInt64 / 1000

	lastOfGlobal = MaxTime - 24*60*60*1000
)

// At converts a wall-clock time.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns t moved by d milliseconds, kept between MinTime and MaxTime.
func (t Time) Add(d Time) Time {
	return min(max(t+min(max(d, 2*MinTime), 2*MaxTime), MinTime), MaxTime)
}

func (t Time) String() string {
	switch {
	case t <= MinTime:
		return "-inf"
	case t >= MaxTime:
		return "+inf"
	case t >= lastOfGlobal:
		return "end of the global window"
	}
	return time.UnixMilli(int64(t)).UTC().Format("2006-01-02T15:04:05.000Z")
}

// Window is the half-open interval [Start, End).
type Window struct {
	Start, End Time
}

// Global is the window of elements that were never windowed.
var Global = Window{Start: MinTime, End: lastOfGlobal + 1}

// Last is the window's greatest timestamp. The window is complete once the watermark is past it.
func (w Window) Last() Time { return w.End - 1 }

func (w Window) String() string {
	if w == Global {
		return "global window"
	}
	return fmt.Sprintf("[%v, %v)", w.Start, w.End)
}

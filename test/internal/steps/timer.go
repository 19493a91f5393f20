package steps

import (
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
)

func init() { Declare(timerFn{}) }

// TimerChange sets or clears a timer. The families "red" and "blue" are in event time,
// and fire At a second. The family "wall" fires After a delay on the wall clock.
type TimerChange struct {
	Family, Tag string
	At          float64
	After       time.Duration
	// Hold is the output timestamp. Zero leaves an event-time timer its default.
	Hold  float64
	Clear bool
}

// TimerPlans says what to do on each value, by its text, and on each firing, by "family/tag".
type TimerPlans map[string][]TimerChange

// timerFn follows its plans, and emits "key family/tag" for each firing.
type timerFn struct {
	Red, Blue timers.EventTime
	Wall      timers.ProcessingTime
	Plans     map[string][]TimerChange
}

func (f *timerFn) ProcessElement(tp timers.Provider, _ string, v int, _ func(string)) {
	f.follow(tp, strconv.Itoa(v))
}

func (f *timerFn) OnTimer(tp timers.Provider, key string, timer timers.Context, emit func(string)) {
	name := timer.Family + "/" + timer.Tag
	emit(key + " " + name)
	f.follow(tp, name)
}

func (f *timerFn) follow(tp timers.Provider, plan string) {
	for _, a := range f.Plans[plan] {
		family, at := timers.InEventTime(a.Family), time.UnixMilli(InMillis(a.At))
		tag, hold := timers.WithTag(a.Tag), timers.WithOutputTimestamp(time.UnixMilli(InMillis(a.Hold)))
		switch {
		case a.Family == "wall" && a.Clear:
			f.Wall.ClearTag(tp, a.Tag)
		case a.Family == "wall":
			f.Wall.Set(tp, time.Now().Add(a.After), tag, hold)
		case a.Clear:
			family.ClearTag(tp, a.Tag)
		case a.Hold != 0:
			family.Set(tp, at, tag, hold)
		default:
			family.Set(tp, at, tag)
		}
	}
}

// Timers sets and clears timers as the plans say, and emits "key family/tag" for each firing.
func Timers(s beam.Scope, pairs beam.PCollection, plans TimerPlans) beam.PCollection {
	return beam.ParDo(s, &timerFn{timers.InEventTime("red"), timers.InEventTime("blue"), timers.InProcessingTime("wall"), plans}, pairs)
}

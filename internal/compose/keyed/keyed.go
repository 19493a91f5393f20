// Package keyed decides what the composer's stateful steps do with one key: dedupe, join,
// look up, or serve the state and timers of the user's own logic.
//
// Elements and origins are bytes here, and the state is a [tree.Tree]. The DoFn around a [Logic]
// decodes them, calls the user's code, and keeps one Beam timer for each clock at [Logic.Alarms].
package keyed

import (
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/tree"
)

// Time is a time in milliseconds since 1970.
type Time = mtime.Time

// Never is the time of an alarm that is not set.
const Never = mtime.MaxTimestamp

// Clock is one of the two kinds of time.
type Clock byte

// The clocks.
const (
	EventTime Clock = iota
	ProcessingTime
)

// Alarms has, for each clock, the time at which a key next needs attention. That
// is once the watermark has passed it, or once the processing time has reached it.
type Alarms [2]Time

// Turn is one visit to a key, for an element or for an alarm.
type Turn struct {
	State tree.Tree
	// Watermark is the step's, or the least time on a runner that does not tell it. Now is the processing time.
	Watermark, Now Time
	// TableLoaded is set unless a lookup must park its elements, because they have come before its table's rows.
	TableLoaded bool
	// Early is set if a drain fires the alarm, which it does only once for all that the key has in processing time.
	Early   bool
	Effects Effects
}

// Effects is what a [Logic] can do to an element. An error must stop the job.
type Effects interface {
	// Call runs the step's function, whose outputs get the time at. It reports whether that succeeded; if not, the element has failed.
	Call(at Time, e Element, with Argument) (bool, error)
	// CallTimer is Call for the user's OnTimer. The element has no value.
	CallTimer(at Time, e Element, with Argument) (bool, error)
	// Fail makes a failure of an element. Reject does too, but does not count it against the step's limits.
	Fail(at Time, e Element, cause error) error
	Reject(at Time, e Element, cause error)
	// Drop counts an element that the step drops on purpose.
	Drop()
	// Unmatched passes on an element of a join that has found no partner.
	Unmatched(at Time, e Element)
}

// Argument is what a call gets besides its element.
type Argument struct {
	// Partner is the other side of a join, or a table's row. It is nil if there is none.
	Partner []byte
	Session *Session
	// Again is set if an earlier call with one of its elements has failed, perhaps through that one's fault.
	Again bool
}

// Logic is one kind of stateful step. It has no state of its own.
type Logic interface {
	// Take is given an element with its event time.
	Take(t *Turn, at Time, e Element) error
	// Wake does what is due by a clock at or before through, or a part of that.
	Wake(t *Turn, clock Clock, through Time) error
	Alarms(state *tree.Tree) Alarms
}

// Spec says which Logic a step has. Exactly one field is set.
type Spec struct {
	Dedupe *Dedupe `json:",omitempty"`
	Join   *Join   `json:",omitempty"`
	Lookup *Lookup `json:",omitempty"`
	Own    *Own    `json:",omitempty"`
}

// Logic returns the field that is set.
func (s *Spec) Logic() Logic {
	switch {
	case s.Dedupe != nil:
		return s.Dedupe
	case s.Join != nil:
		return s.Join
	case s.Lookup != nil:
		return s.Lookup
	}
	return s.Own
}

// mostPerWake bounds the work for one alarm, so that a runner can commit in between. The rest makes the next alarm due at once.
const mostPerWake = 1000

// after returns the time d after at, or the last one at which a timer can fire.
func after(at Time, d time.Duration) Time { return min(at.Add(d), mtime.EndOfGlobalWindowTime) }

// late returns the error of an element whose time is more than allowed behind the watermark, or nil.
func (t *Turn) late(at Time, allowed time.Duration) error {
	if at.Add(allowed) >= t.Watermark {
		return nil
	}
	const layout = "2006-01-02T15:04:05.000Z"
	return &failure.OwnError{Type: "weir.lateError", Message: fmt.Sprintf(
		"the event time %s is too late: the step takes elements up to %v behind its watermark, which is at %s",
		at.ToTime().Format(layout), allowed, t.Watermark.ToTime().Format(layout))}
}

func unmatched(message string) error {
	return &failure.OwnError{Type: "weir.unmatchedError", Message: message}
}

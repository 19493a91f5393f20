// Package keyed decides what the composer's stateful steps do with one key: dedupe, join,
// look up, retry later, or serve the state and timers of the user's own logic.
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
	// Held is for Wake. It is the time at which the alarm has held the watermark of the steps behind this one.
	Held Time
	// TableLoaded is set unless a lookup must park its elements, because they have come before its table's rows.
	TableLoaded bool
	// Early is set if a drain fires the alarm, which it does only once for all that the key has in processing time.
	Early bool
	// Draining is set from the start of a drain on.
	Draining bool
	Effects  Effects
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
	// RejectLater is Reject for an element whose own event time is not that of its failure.
	RejectLater(at, own Time, e Element, cause error)
	// Try is Call for an element that has had so many calls. Unless the attempt is the last, a transient
	// error makes no failure, and Try returns the number of calls so far. Otherwise it returns 0.
	Try(at Time, e Element, earlier int64, last bool) (calls int64, err error)
	// Parked counts the elements that wait for a later attempt.
	Parked(change int64)
	// SentAgain reports whether the element's origin has been replayed or resumed.
	SentAgain(e Element) bool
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

// Holder is a [Logic] whose elements may wait in state for their call.
type Holder interface {
	// Hold is the earliest event time of those, or [Never].
	Hold(state *tree.Tree) Time
}

// Spec says which Logic a step has. Exactly one field is set.
type Spec struct {
	Dedupe *Dedupe `json:",omitempty"`
	Join   *Join   `json:",omitempty"`
	Lookup *Lookup `json:",omitempty"`
	Own    *Own    `json:",omitempty"`
	Later  *Later  `json:",omitempty"`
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
	case s.Later != nil:
		return s.Later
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

package keyed

import (
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/tree"
)

// SetAt sets one of the user's timers in event time.
func (a *Access) SetAt(name string, at time.Time) {
	if at.Before(mtime.MinTimestamp.ToTime()) || at.After(mtime.EndOfGlobalWindowTime.ToTime()) {
		panic(failure.Unencodable(fmt.Sprintf("the timer %.100q is set for the year %d, which Beam's time does not reach; check its unit", name, at.Year())))
	}
	a.with(func(s *Session, state *tree.Tree) { s.setTimer(state, name, EventTime, mtime.FromTime(at)) })
}

// SetAfter sets one of the user's timers in processing time.
func (a *Access) SetAfter(name string, d time.Duration) {
	a.with(func(s *Session, state *tree.Tree) { s.setTimer(state, name, ProcessingTime, after(s.turn.Now, d)) })
}

// setTimer keeps with the timer what its call will need: the key, and the origin of the element that has set it.
func (s *Session) setTimer(state *tree.Tree, name string, clock Clock, at Time) {
	checkName("the name of a timer", len(name))
	setBy := Element{LongKey: s.element.LongKey, Origin: s.element.Origin}
	setTimer(state, userTimer, []byte(name), clock, at, setBy.Append(codec.AppendOrdered(nil, s.readAt)))
}

// ClearTimer removes one of the user's timers, if it is set.
func (a *Access) ClearTimer(name string) {
	a.with(func(_ *Session, state *tree.Tree) { clearTimer(state, userTimer, []byte(name)) })
}

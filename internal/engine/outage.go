package engine

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// outage tells a dependency that is down from a bad element, for one step in one slot. It only decides.
//
// A transient error does not say which of the two it is, but the elements that follow do. So the element is set
// aside, and the step goes on. If the next ones fail too, the step pauses. If one succeeds, it has overtaken the
// element, which is then probably bad, and gets some more time before its last attempt. A fresh element is one that has not been tried.
type outage struct {
	after          int
	first, longest window.Time

	// aside has the oldest element first. Those that have been overtaken come before all others.
	aside []asideElement
	// quietSince is when a fresh element was last set aside, or a pause ended.
	quietSince window.Time
	started    bool

	paused            bool
	pausedAt, probeAt window.Time
	// probes counts those of this pause.
	probes int
	// secondCall is set once the oldest element has failed in this probe. It may be a bad one, so another is tried.
	secondCall bool
}

type asideElement struct {
	wire.Aside
	// due is the time of its next attempt, and retries counts those that have failed outside a pause.
	due     window.Time
	retries int
	// failedAt is when it last failed outside a pause, or else when its clock started.
	failedAt window.Time
	// deadline is the time of its last attempt, if it has been overtaken.
	deadline window.Time
	// suspect is set if it has failed since the step's last success.
	suspect bool
	// urgent is set if it comes before fresh input, because it has not been tried since a pause or a restart.
	urgent bool
}

const (
	// mostAside bounds what an outage adds to the state. A step that has set so many elements aside starts no more bundles.
	mostAside = 1000
	// aloneFor is the least time in which an element that nothing follows may still be the victim of an outage.
	aloneFor = window.Time(2 * time.Minute / time.Millisecond)
	// leastWait is how much of its pause an attempt is counted with when the slot stops.
	leastWait = window.Time(time.Second / time.Millisecond)
	// fresh stands for a fresh element where an index into outage.aside is expected.
	fresh = -1
)

func newOutage(policy *plan.Outage) outage {
	millis := func(d time.Duration) window.Time { return window.Time(max(d.Milliseconds(), 1)) }
	return outage{after: policy.After, first: millis(policy.First), longest: millis(policy.Longest)}
}

// restore goes on from what was stored.
func (o *outage) restore(stored wire.Backlog) {
	// A higher threshold is the way out of a pause for bad elements.
	o.paused = stored.PausedAfter > 0 && o.after <= max(int(stored.PausedAfter), len(stored.Aside))
	for _, e := range stored.Aside {
		o.aside = append(o.aside, asideElement{Aside: e, urgent: true})
	}
}

// start begins the clocks of what was restored, at its first call. Nothing was tried while the slot was down, so that time must not count.
// The time before does, or an element that kills the process long after its call was abandoned would never have its last attempt.
func (o *outage) start(now window.Time) {
	if o.started {
		return
	}
	o.started, o.quietSince, o.pausedAt, o.probeAt = true, now, now, now
	for i := range o.aside {
		e := &o.aside[i]
		e.due, e.failedAt, e.deadline = now, now, now+o.longest-e.Waited
		if !e.Overtaken {
			o.quietSince = now - e.Waited // The last has waited least.
		}
	}
}

func (o *outage) store(into *wire.Backlog) {
	into.PausedAfter, into.Aside = 0, nil
	if o.paused {
		into.PausedAfter = uint64(o.after)
	}
	for _, e := range o.aside {
		e.Waited = o.waited(&e)
		into.Aside = append(into.Aside, e.Aside)
	}
}

// waited counts up to the element's last failure and a little beyond, so that even a start with one attempt uses some time.
func (o *outage) waited(e *asideElement) window.Time {
	until := min(e.due, e.failedAt+leastWait)
	switch {
	case !o.started:
		return e.Waited
	case o.paused && !e.Overtaken:
		return 0
	case o.paused:
		return max(o.pausedAt-(e.deadline-o.longest), 0)
	case e.Overtaken:
		return max(until-(e.deadline-o.longest), 0)
	}
	return max(until-o.quietSince, 0)
}

func (o *outage) full() bool { return len(o.aside) >= mostAside }

// blocks reports whether fresh input may have to wait for long.
func (o *outage) blocks() bool { return o.paused || o.full() }

// admits reports whether fresh input may run now. In a pause that is one element.
func (o *outage) admits() bool {
	if o.paused {
		return o.secondCall && !o.full()
	}
	return !o.full() && !slices.ContainsFunc(o.aside, func(e asideElement) bool { return e.urgent })
}

// starve says that fresh input cannot come now, because another step waits. The lack of it then says nothing of an element.
func (o *outage) starve(now window.Time) { o.quietSince = now }

// next returns the element to try now, if any. hasFresh tells whether fresh input is waiting.
func (o *outage) next(now window.Time, hasFresh bool) (index int, try bundle.Try, ok bool) {
	switch {
	case o.paused && o.secondCall && (!hasFresh || o.full()):
		// The others take turns, from the newest, whose success overtakes the most.
		others := len(o.aside) - 1
		index = others - o.probes%max(others, 1)
	case o.paused && (o.secondCall || now < o.probeAt):
		return 0, try, false
	case !o.paused:
		if index = o.earliest(); index < 0 || o.aside[index].due > now {
			return 0, try, false
		}
		try.Last = now >= o.lastAttemptAt(&o.aside[index])
	}
	try.Once, try.Earlier = true, o.aside[index].Attempts
	return index, try, true
}

// earliest returns the index of the oldest element among those that are due first, or -1.
func (o *outage) earliest() int {
	index := -1
	for i := range o.aside {
		if index < 0 || o.aside[i].due < o.aside[index].due {
			index = i
		}
	}
	return index
}

func (o *outage) lastAttemptAt(e *asideElement) window.Time {
	if e.Overtaken {
		return e.deadline
	}
	return o.quietSince + max(aloneFor, o.longest)
}

// wakeAt is when next has an element, if nothing else happens.
func (o *outage) wakeAt() window.Time {
	switch {
	case len(o.aside) == 0:
		return window.MaxTime
	case o.paused:
		return o.probeAt
	}
	return o.aside[o.earliest()].due
}

// hold is the time that the stage's watermark must not pass.
func (o *outage) hold() window.Time {
	if len(o.aside) == 0 {
		return watermark.NoHold
	}
	return o.aside[0].Hold
}

// succeeded takes the success of the element at index, or of fresh ones.
func (o *outage) succeeded(index int, now window.Time) {
	if index == fresh {
		o.overtake(len(o.aside), now)
		return
	}
	o.overtake(index, now)
	o.remove(index)
}

// overtake takes a success that comes after the first count elements.
func (o *outage) overtake(count int, now window.Time) {
	if o.paused {
		o.resume(now)
	}
	for i := range o.aside {
		e := &o.aside[i]
		e.suspect = false
		if !e.Overtaken && i < count {
			e.Overtaken, e.deadline = true, now+o.longest
		}
	}
}

// remove takes an element that needs no more attempts. If it has failed for good, that says nothing of the dependency.
func (o *outage) remove(index int) {
	o.aside = slices.Delete(o.aside, index, index+1)
	if len(o.aside) == 0 {
		o.paused, o.secondCall = false, false
	}
}

// add takes a fresh element that has failed.
func (o *outage) add(e wire.Aside, now window.Time) {
	o.aside, o.quietSince = append(o.aside, asideElement{Aside: e}), now
	if o.paused {
		o.endProbe(now)
		return
	}
	o.failed(len(o.aside)-1, e.Attempts, now)
}

// failed takes a transient failure of the element at index, which has now had so many attempts.
func (o *outage) failed(index int, attempts int64, now window.Time) {
	e := &o.aside[index]
	e.Attempts = attempts
	switch {
	case o.secondCall:
		o.endProbe(now)
		return
	case o.paused:
		o.secondCall = true
		return
	}
	o.postpone(e, now)
	o.pauseIfDue(now)
}

// postpone sets the next attempt of an element that has failed outside a pause.
func (o *outage) postpone(e *asideElement, now window.Time) {
	e.due = min(now+o.backOff(e.retries, max(o.longest/4, o.first)), o.lastAttemptAt(e))
	e.retries, e.failedAt, e.suspect, e.urgent = e.retries+1, now, true, false
}

func (o *outage) pauseIfDue(now window.Time) {
	if o.suspects() >= o.after {
		o.pause(now)
	}
}

func (o *outage) pause(now window.Time) {
	o.paused, o.pausedAt, o.probeAt, o.probes = true, now, now+o.first, 0
}

// suspects counts the elements that have failed in a row. One that was overtaken has a fault of its own.
func (o *outage) suspects() (count int) {
	for _, e := range o.aside {
		if e.suspect && !e.Overtaken {
			count++
		}
	}
	return count
}

func (o *outage) endProbe(now window.Time) {
	o.probes++
	o.secondCall, o.probeAt = false, now+o.backOff(o.probes, o.longest)
}

func (o *outage) resume(now window.Time) {
	o.paused, o.secondCall, o.quietSince = false, false, now
	for i := range o.aside {
		e := &o.aside[i]
		e.due, e.failedAt, e.retries, e.urgent = now, now, 0, true
		e.deadline += now - o.pausedAt
	}
}

func (o *outage) backOff(doublings int, most window.Time) window.Time {
	if o.first > most>>doublings {
		return most
	}
	return o.first << doublings
}

package engine

import (
	"slices"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// This is the part of an outage that takes the calls of one bundle together. If those overlap, a success
// may have come before a failure in time and after it in the input, or the reverse. Only one that is later
// in both overtakes: a quick answer just before the dependency went down must not make good elements look bad.

// addTogether takes the fresh elements that a bundle has set aside, after its successes. kept has one for each in tried.
func (o *outage) addTogether(kept []wire.Aside, tried bundle.Tried, now window.Time) {
	defer o.pauseIfCertain(tried, now)
	if o.paused { // A probe is one element.
		o.add(kept[0], now)
		return
	}
	o.quietSince = now
	var overtaken, others []asideElement
	for i, how := range tried.SetAside {
		e := asideElement{Aside: kept[i], deadline: now + o.longest}
		e.Overtaken = how.Overtaken && tried.Succeeded > 0
		o.postpone(&e, now)
		e.suspect = !how.Passed
		if e.Overtaken {
			overtaken = append(overtaken, e)
		} else {
			others = append(others, e)
		}
	}
	o.aside = append(append(o.aside, overtaken...), others...)
	o.pauseIfDue(now)
}

// dueWith returns, in order, the indexes of up to most elements that can share a bundle with the one that next has given.
func (o *outage) dueWith(index int, try bundle.Try, most int, now window.Time) []int {
	indexes := []int{index}
	for i := index + 1; !o.paused && i < len(o.aside) && len(indexes) < most; i++ {
		if e := &o.aside[i]; e.due <= now && e.Attempts == try.Earlier && now >= o.lastAttemptAt(e) == try.Last {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// retried takes the outcome of a bundle of the elements at indexes. It returns the runs of those that have ended.
func (o *outage) retried(indexes []int, tried bundle.Tried, now window.Time) (runs []uint64) {
	defer o.pauseIfCertain(tried, now)
	ended, overtaken := slices.Clone(indexes), 0
	for _, how := range slices.Backward(tried.SetAside) {
		ended = slices.Delete(ended, how.Index, how.Index+1)
		if how.Overtaken {
			overtaken = max(overtaken, indexes[how.Index]+1)
		}
	}
	if tried.Succeeded > 0 {
		// The first that has ended may have failed for good, but no success is earlier.
		o.overtake(max(overtaken, ended[0]), now)
	}
	if o.paused && len(tried.SetAside) > 0 {
		o.failed(indexes[0], tried.SetAside[0].Attempts, now)
		return nil
	}
	for _, how := range tried.SetAside {
		e := &o.aside[indexes[how.Index]]
		o.postpone(e, now)
		e.Attempts, e.suspect = how.Attempts, !how.Passed
	}
	for _, index := range slices.Backward(ended) {
		runs = append(runs, o.aside[index].Run)
		o.remove(index)
	}
	if len(tried.SetAside) > 0 {
		o.pauseIfDue(now)
	}
	return runs
}

// pauseIfCertain is for a step that knows its dependency to be at fault. No other element is then needed as
// a witness, so the step pauses at once and probes with the oldest alone, which keeps the order.
func (o *outage) pauseIfCertain(tried bundle.Tried, now window.Time) {
	switch {
	case !slices.ContainsFunc(tried.SetAside, func(e bundle.SetAside) bool { return e.Certain }):
	case !o.paused:
		o.pause(now)
	case o.secondCall:
		o.endProbe(now)
	}
}

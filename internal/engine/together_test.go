package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// afterBundle returns a policy that pauses after three failures, and has had a bundle with one success and these.
func afterBundle(failed ...bundle.SetAside) *outage {
	o := newOutage(&plan.Outage{After: 3, First: time.Second, Longest: 8 * time.Second})
	o.start(0)
	kept := make([]wire.Aside, len(failed))
	for i := range kept {
		kept[i] = wire.Aside{Run: uint64(i), Attempts: 1}
	}
	o.addTogether(kept, bundle.Tried{Succeeded: 1, SetAside: failed}, 0)
	return &o
}

func TestOnlyFailuresThatNoLaterElementHasPassedPauseAStepAtOnce(t *testing.T) {
	for how, want := range map[bundle.SetAside]bool{{}: true, {Passed: true}: false, {Passed: true, Overtaken: true}: false} {
		o := afterBundle(slices.Repeat([]bundle.SetAside{how}, 200)...)
		if o.paused != want || want && o.wakeAt() != 1000 {
			t.Errorf("after failures like %+v paused is %t, and the next attempt is at %d", how, o.paused, o.wakeAt())
		}
	}
}

func TestElementsThatWereOnlyPassedPauseTheStepIfTheyFailAgain(t *testing.T) {
	o := afterBundle(slices.Repeat([]bundle.SetAside{{Passed: true}}, 3)...)
	again := []bundle.SetAside{{Index: 0, Attempts: 2}, {Index: 1, Attempts: 2}, {Index: 2, Attempts: 2}}
	if ended := o.retried([]int{0, 1, 2}, bundle.Tried{SetAside: again}, 1000); len(ended) > 0 || !o.paused || o.secondCall {
		t.Errorf("%v have ended, and the policy is %+v", ended, o)
	}
}

func TestElementsThatAreDueAlikeAreTriedTogether(t *testing.T) {
	passed, overtaken := bundle.SetAside{Passed: true}, bundle.SetAside{Passed: true, Overtaken: true}
	o := afterBundle(passed, overtaken, passed, passed, passed, passed)
	o.aside[2].Attempts++
	due := func(most int) []int {
		index, try, _ := o.next(8000, false)
		return o.dueWith(index, try, most, 8000)
	}
	// The one that was overtaken comes first, and this is its last attempt.
	if ended := o.retried(due(10), bundle.Tried{}, 8000); !slices.Equal(ended, []uint64{1}) {
		t.Fatalf("%v have ended", ended)
	}
	together := due(3)
	if !slices.Equal(together, []int{0, 2, 3}) {
		t.Fatalf("%v are due together", together)
	}
	ended := o.retried(together, bundle.Tried{Succeeded: 2, SetAside: []bundle.SetAside{{Index: 1, Attempts: 2, Passed: true, Overtaken: true}}}, 8000)
	var left []wire.Aside
	for _, e := range o.aside {
		left = append(left, e.Aside)
	}
	want := []wire.Aside{{Run: 2, Attempts: 2, Overtaken: true}, {Run: 3, Attempts: 2, Overtaken: true}, {Run: 5, Attempts: 1}}
	if !slices.Equal(ended, []uint64{4, 0}) || !slices.Equal(left, want) {
		t.Errorf("%v have ended, and %+v are left", ended, left)
	}
}

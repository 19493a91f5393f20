package weir_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
)

var (
	pairEvents = weir.JoinFn(eventKey, eventKey, func(left, right event) (string, error) {
		if right.Text == "bad" {
			return "", errors.New("they differ")
		}
		return left.Text + "+" + right.Text, nil
	})
	inCapitals = weir.OriginFn(strings.ToUpper)
)

func bothSides(j job) (left, right weir.Composer[event]) {
	left = events(j, "a 10 l1", "a 12 l2", "b 10 l3", "c 10 l4", "oops")
	lines := start(j, "a 5 r1", "a 15 r2", "a 18 r3", "c 11 bad", "d 10 r4", "ouch").WithOrigin(inCapitals)
	return left, weir.Apply(lines, "Right", toEvent)
}

func TestAJoinGivesEachMatchingPairAtTheLaterTime(t *testing.T) {
	j := newJob(t)
	left, right := bothSides(j)
	pairs, failures := collectResult(j, weir.Join(left, right, "Join", pairEvents.Within(5*time.Second)))
	later, _ := collectResult(j, weir.Join(left, right, "Later", pairEvents.Between(4*time.Second, 6*time.Second)))
	j.run()

	wantInAnyOrder(t, pairs.records(), []record[string]{{"l1+r1", 10_000, "[*]"}, {"l1+r2", 15_000, "[*]"}, {"l2+r2", 15_000, "[*]"}})
	wantOrigins(failures, "Event from oops", "Right from OUCH", "Join from c 10 l4")
	later.want("l1+r2", "l2+r3")
}

func TestAnOuterJoinGivesTheUnmatchedWhenTheirSpansClose(t *testing.T) {
	j := newJob(t)
	left, right := bothSides(j)
	pairs, onlyLeft, onlyRight := weir.OuterJoin(left, right, "Join", pairEvents.Within(5*time.Second))
	lefts, rights := collect[event](j, onlyLeft.Result().Output), collect[event](j, onlyRight.Result().Output)
	weir.Apply(pairs, "Pair", reportText)
	weir.Apply(onlyLeft, "OnlyLeft", reportEvent)
	weir.Apply(onlyRight, "OnlyRight", reportEvent)
	failures := collect[weir.Failure](j, weir.Failures(left))
	j.run()

	wantInAnyOrder(t, lefts.records(), []record[event]{{event{"b", 10, "l3"}, 15_000, "[*]"}})
	wantInAnyOrder(t, rights.records(), []record[event]{{event{"a", 18, "r3"}, 23_000, "[*]"}, {event{"d", 10, "r4"}, 15_000, "[*]"}})
	wantOrigins(failures, "Event from oops", "Right from OUCH", "Join from c 10 l4", "Pair from a 10 l1", "Pair from a 10 l1", "Pair from a 12 l2",
		"OnlyLeft from b 10 l3", "OnlyRight from A 18 R3", "OnlyRight from D 10 R4")
}

func TestFailUnmatchedFailsWhatAJoinWouldDrop(t *testing.T) {
	j := newJob(t)
	left, right := bothSides(j)
	_, inner := collectResult(j, weir.Join(left.WithoutOrigin(), right, "Inner", pairEvents.Within(5*time.Second), weir.FailUnmatched()))
	_, unmatched := weir.LeftJoin(left, right.With(maskEvent), "Left", pairEvents.Within(5*time.Second), weir.FailUnmatched())
	kept, outer := collectResult(j, unmatched)
	j.run()

	wantOrigins(inner, "Event from oops", "Right from OUCH", "Inner from ", "Inner from ", "Inner from A 18 R3", "Inner from D 10 R4")
	kept.want(event{"b", 10, "l3"})
	wantFailures(outer, "Event(oops) from oops", "Right(ouch) from OUCH", `Left({"Key":"c","Second":10,"Text":"l4"}) from c 10 l4`,
		"Left(an event) from A 18 R3", "Left(an event) from D 10 R4")
}

func TestAJoinThatCannotWorkIsRefused(t *testing.T) {
	left, right := bothSides(newJob(t))
	on := pairEvents.Within(time.Second)
	for says, mistake := range map[string]func(){
		"Within or Between":  func() { weir.Join(left, right, "J", pairEvents) },
		"is empty":           func() { weir.Join(left, right, "J", pairEvents.Within(-time.Second)) },
		"zero value":         func() { weir.Join(left, right, "J", weir.Joiner[event, event, string]{}.Within(1)) },
		"start a chain with": func() { weir.Join(left, weir.Composer[event]{}, "J", on) },
		"has this name":      func() { weir.Join(left, right, "Right", on) },
		"this step does not": func() { weir.OuterJoin(left, right, "J", on, weir.FailUnmatched()) },
		"is negative":        func() { weir.Join(left, right, "J", on, weir.AllowedLateness(-1)) },
	} {
		wantPanic(t, mistake, "weir: step ", says)
	}
}

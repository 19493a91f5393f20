package weirtest_test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

func joiningWithin(span time.Duration) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		left, right := weir.Apply(resumable(s, cluster, "in"), "Split", split), weir.Apply(resumable(s, cluster, "right"), "SplitRight", split)
		pairs, alone := weir.LeftJoin(left, right, "Join", matchUp.Within(span))
		finish(s, cluster, weir.Apply(pairs.Merge("All", alone), "Stamp", stamp(&stamped{"Stamp"})))
	}
}

func TestAWaitingElementEndsOnceUnderALongerSpan(t *testing.T) {
	failAt(t)
	d := weirtest.NewDriver(t, joiningWithin(10*time.Minute))
	putAt(d, "in", "a", 1)
	d.RestartWith(joiningWithin(20 * time.Minute))
	d.AdvanceWatermark(morning.Add(15 * time.Minute))
	expect(t, d.Read("out"))
	d.AdvanceWatermark(morning.Add(22 * time.Minute))
	expect(t, d.Read("out"), "a=7@21m0s")
	d.EndInput()
	expect(t, d.Read("out"))
}

func TestAnAlarmOfTheOldSpanNeitherRepeatsNorHidesTheNewOne(t *testing.T) {
	failAt(t)
	d := weirtest.NewDriver(t, joiningWithin(10*time.Minute))
	putAt(d, "in", "a", 5)
	d.RestartWith(joiningWithin(20 * time.Minute))
	putAt(d, "in", "b", 1) // The step takes its alarm to be at 25, and moves it to 21. That at 15 stays.
	d.AdvanceWatermark(morning.Add(16 * time.Minute))
	expect(t, d.Read("out"))
	d.AdvanceWatermark(morning.Add(22 * time.Minute))
	expect(t, d.Read("out"), "b=7@21m0s")
	d.EndInput()
	expect(t, d.Read("out"), "a=7@25m0s")
}

func TestAPairThatIsKeptForItsSecondSpanDelaysAndMatchesNoOtherElement(t *testing.T) {
	failAt(t)
	d := weirtest.NewDriver(t, joiningWithin(10*time.Minute))
	putAt(d, "in", "a", 1)
	putAt(d, "right", "x", 9)
	expect(t, d.Read("out"), "ax=0@9m0s")
	d.AdvanceWatermark(morning.Add(12 * time.Minute))
	putAt(d, "right", "y", 12)
	putAt(d, "in", "b", 23)
	d.AdvanceWatermark(morning.Add(34 * time.Minute))
	expect(t, d.Read("out"), "b=7@33m0s")
}

func TestAnElementThatWaitsForTheAlarmOfALongerSpanIsNotLateWhenItEnds(t *testing.T) {
	failAt(t)
	d := weirtest.NewDriver(t, joiningWithin(20*time.Minute))
	putAt(d, "in", "a", 1)
	d.RestartWith(joiningWithin(5 * time.Minute))
	want := []string{"a=7@21m0s"}
	for range 1001 { // That is more than one alarm ends.
		putAt(d, "in", "b", 2)
		want = append(want, "b=7@21m0s")
	}
	putAt(d, "in", "c", 17)
	d.AdvanceWatermark(morning.Add(15 * time.Minute)) // The steps behind the join get this watermark too.
	expect(t, d.Read("out"))
	d.AdvanceWatermark(morning.Add(23 * time.Minute))
	expect(t, d.Read("out"), append(want, "c=7@22m0s")...)
}

func TestANewElementDoesNotMakeAnOverdueOneLate(t *testing.T) {
	failAt(t)
	d := weirtest.NewDriver(t, joiningWithin(20*time.Minute))
	putAt(d, "right", "x", 1)
	putAt(d, "in", "a", 20)
	putAt(d, "in", "b", 22)
	expect(t, d.Read("out"), "ax=0@20m0s")
	d.RestartWith(joiningWithin(5 * time.Minute))
	d.AdvanceWatermark(morning.Add(30 * time.Minute))
	putAt(d, "right", "y", 30) // The key's first span to close is now that of x, long ago.
	d.AdvanceWatermark(morning.Add(41 * time.Minute))
	expect(t, d.Read("out"), "b=7@40m0s")
}

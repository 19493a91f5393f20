package weirtest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

func TestAWindowClosesWhenTheWatermarkReachesItsEnd(t *testing.T) {
	for _, slots := range []int{1, 2, 5} { // Of five, some have no partition.
		d := weirtest.NewDriver(t, byMinute(), weirtest.Slots(slots))
		d.PutRecords("in", record("a", "1", morning), record("a", "2", morning.Add(time.Second)), record("a", "4", morning.Add(time.Minute)))
		d.AdvanceWatermark(morning.Add(time.Minute - time.Millisecond))
		expect(t, d.Read("out"))
		d.AdvanceWatermark(morning.Add(time.Minute))
		expect(t, d.Read("out"), "a=3")

		d.AdvanceWatermark(morning)
		d.PutRecords("in", record("late", "8", morning))
		d.EndInput()
		expect(t, d.Read("out"), "a=4")
	}
}

func TestRecordsMoveTheWatermarkWhateverTheirDate(t *testing.T) {
	for _, start := range []time.Time{time.Unix(60, 0), morning, time.Now(), time.Now().AddDate(1, 0, 0)} {
		d := weirtest.NewDriver(t, byMinute(), weirtest.Partitions(1))
		d.PutRecords("in", record("a", "1", start), record("a", "2", start.Add(time.Minute)))
		expect(t, d.Read("out"), "a=1")
	}
}

func TestUnderClockAtATimeAheadOfTheClockIsAStray(t *testing.T) {
	d := weirtest.NewDriver(t, byMinute(), weirtest.Partitions(1), weirtest.ClockAt(morning))
	d.Put("in", "a", "1")
	d.PutRecords("in", record("a", "100", morning.Add(time.Hour)))
	d.Put("in", "a", "2")
	d.AdvanceWatermark(morning.Add(time.Minute))
	expect(t, d.Read("out"), "a=3")
}

func TestEmptyPartitionsHoldTheWatermarkUntilTheyAreIdle(t *testing.T) {
	for _, wait := range []time.Duration{2 * time.Second, 365 * 24 * time.Hour} {
		d := weirtest.NewDriver(t, byMinute())
		d.PutRecords("in", record("a", "1", morning), record("a", "2", morning.Add(time.Minute)))
		d.AdvanceClock(29 * time.Second)
		expect(t, d.Read("out"))
		d.AdvanceClock(wait)
		expect(t, d.Read("out"), "a=1")
	}
}

func TestFollowClockClosesWindowsOnASilentTopic(t *testing.T) {
	d := weirtest.NewDriver(t, summing("in", "out", window.NewFixedWindows(time.Hour), kafkaio.FollowClock()), weirtest.ClockAt(morning))
	d.Put("in", "a", "1")
	d.AdvanceClock(time.Hour - time.Second)
	expect(t, d.Read("out"))
	d.AdvanceClock(2 * time.Second)
	expect(t, d.Read("out"), "a=1")
}

func TestEndInputClosesTheGlobalWindow(t *testing.T) {
	d := weirtest.NewDriver(t, byMinute(kafkaio.StopAtEnd()))
	d.Put("in", "a", "1")
	expect(t, d.Read("out"), "a=1") // A bounded read ends by itself.

	d = weirtest.NewDriver(t, summing("in", "out", window.NewGlobalWindows()))
	d.Put("in", "a", "1")
	d.AdvanceWatermark(morning.AddDate(1000, 0, 0))
	expect(t, d.Read("out"))
	d.EndInput()
	expect(t, d.Read("out"), "a=1")
}

func TestWindowsOnThePipelinesOwnTopicsGetWhatEarlierWindowsWrite(t *testing.T) {
	minute, hour := window.NewFixedWindows(time.Minute), window.NewFixedWindows(time.Hour)
	for _, closeAll := range []func(*weirtest.Driver){(*weirtest.Driver).EndInput, func(d *weirtest.Driver) { d.AdvanceWatermark(morning.Add(time.Hour)) }} {
		d := weirtest.NewDriver(t, both(summing("b", "a", hour), both(summing("c", "b", minute), summing("d", "c", minute))))
		d.PutRecords("d", record("k", "1", morning), record("k", "2", morning.Add(time.Minute)))
		closeAll(d)
		expect(t, d.Read("a"), "k=3")
	}
}

func TestATimerCountsFromTheDriversClock(t *testing.T) {
	d := weirtest.NewDriver(t, tallying("Tally", false))
	d.AdvanceClock(time.Hour)
	d.Put("in", "a", "1")
	d.AdvanceClock(40 * time.Second)
	d.Put("in", "a", "1") // It sets the timer again.
	d.AdvanceClock(40 * time.Second)
	expect(t, d.Read("out"), "a=1", "a=2")
	d.AdvanceClock(20 * time.Second)
	expect(t, d.Read("out"), "a=quiet")
}

func TestTheClockStopsForEachTimerOnItsWay(t *testing.T) {
	d := weirtest.NewDriver(t, tallying("Tally", true))
	d.Put("in", "a", "1")
	expect(t, d.Read("out"), "a=1")
	start := d.Now()
	d.AdvanceClock(time.Hour)
	expect(t, d.Read("out"), slices.Repeat([]string{"a=quiet"}, 60)...)
	if moved := d.Now().Sub(start); moved != time.Hour {
		t.Errorf("the clock has moved by %v", moved)
	}
}

func TestAProcessingTimeTriggerFollowsTheDriversClock(t *testing.T) {
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		early := beam.Trigger(trigger.Repeat(trigger.AfterProcessingTime().PlusDelay(time.Minute)))
		numbers := beam.WindowInto(s, window.NewGlobalWindows(), beam.ParDo(s, keyed, kafkaio.Read(s, cluster, "in")), early)
		kafkaio.Write(s, cluster, "out", beam.ParDo(s, total, stats.SumPerKey(s, numbers)))
	})
	d.Put("in", "a", "1")
	d.Put("in", "a", "2")
	d.AdvanceClock(time.Minute - time.Millisecond)
	expect(t, d.Read("out"))
	d.AdvanceClock(time.Millisecond)
	expect(t, d.Read("out"), "a=3")
}

func TestRetriesDoNotSleep(t *testing.T) {
	useService(t, true)
	d := weirtest.NewDriver(t, guarded(call(&callFn{}), weir.Retry(3, 24*time.Hour, 24*time.Hour)))
	d.Put("in", "a", "1")
	if failures := d.DeadLetters("dlq"); len(failures) != 1 || failures[0].Attempts != 3 || service.calls != 3 {
		t.Errorf("after %d calls, the failures are %+v", service.calls, failures)
	}
}

func TestAPausedStepGoesOnWhenTheClockReachesAProbe(t *testing.T) {
	useService(t, true)
	paused := guarded(call(&callFn{}), weir.PauseOnOutage(2, time.Second, time.Minute))
	d := weirtest.NewDriver(t, both(paused, summing("other", "sums", window.NewFixedWindows(time.Minute))), weirtest.Partitions(1))
	want := []string{"a=1", "a=2", "a=3", "a=4", "a=5", "a=6"}
	for _, text := range want {
		d.Put("in", "a", text[2:])
	}
	d.AdvanceClock(time.Hour)
	expect(t, d.Read("out"))
	if service.calls < 60 {
		t.Errorf("the service had %d calls in an hour, with a probe each minute", service.calls)
	}

	// The rest of the pipeline goes on.
	for _, key := range []string{"a", "b", "c", "d"} {
		d.PutRecords("other", record(key, "1", morning))
	}
	d.EndInput()
	if sums := d.Read("sums"); len(sums) != 4 {
		t.Errorf("during the outage, the other steps wrote %q", texts(sums))
	}

	service.down = false
	d.AdvanceClock(time.Minute)
	if got := slices.Sorted(slices.Values(texts(d.Read("out")))); !slices.Equal(got, want) {
		t.Errorf("after the outage, got %q", got)
	}
	if failures := d.DeadLetters("dlq"); len(failures) > 0 {
		t.Errorf("the outage gave the failures %+v", failures)
	}
}

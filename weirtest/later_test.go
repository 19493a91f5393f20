package weirtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

var (
	laterByInitial = weir.RetryLaterFn(func(it item) string { return it.Name[:1] })
	checkForGood   = weir.MapFn(func(it item) (item, error) {
		if it.Name == "a-wrong" {
			return it, fmt.Errorf("%s is wrong for good", it.Name)
		}
		return it, attempt("Check", it.Name)
	})
)

func retryingLater(opts ...weir.Option) weirtest.Pipeline {
	return stamping(func(c items) items {
		return weir.Apply(c, "Check", checkForGood, append(opts, laterByInitial(time.Minute, time.Hour))...)
	})
}

func TestLaterElementsOfAKeyWaitBehindAParkedOneWhileOtherKeysGoOn(t *testing.T) {
	failAt(t, "Check a1")
	d := weirtest.NewDriver(t, retryingLater())
	putAt(d, "in", "a1 b1 a2", 1)
	putAt(d, "in", "a-wrong b2 a3", 2)
	expect(t, d.Read("out"), "b1=7@1m0s", "b2=7@2m0s")
	failAt(t, "Check a1")
	d.AdvanceClock(59 * time.Second)
	wantCalls(t)
	d.AdvanceClock(time.Second)
	wantCalls(t, "Check a1")

	d.Restart()
	failAt(t)
	d.AdvanceClock(time.Hour - time.Second)
	expect(t, d.Read("out"))
	d.AdvanceClock(time.Second)
	putAt(d, "in", "a4", 3)
	expect(t, d.Read("out"), "a1=7@1m0s", "a2=7@1m0s", "a3=7@2m0s", "a4=7@3m0s")
	wantLetters(t, d, `Check "a-wrong b2 a3"`)
}

func TestAfterItsLastAttemptAParkedElementIsALetterAndTheNextHasItsOwn(t *testing.T) {
	failAt(t, "Check a1", "Check a2")
	d := weirtest.NewDriver(t, retryingLater(weir.Retry(2, 0, 0)))
	putAt(d, "in", "a1 a2", 1)
	d.AdvanceClock(61 * time.Minute)
	if letters := d.DeadLetters("dlq"); len(letters) != 1 || letters[0].Attempts != 6 || !strings.Contains(letters[0].InputElement, "a1") {
		t.Fatalf("the letters are %+v", letters)
	}
	failAt(t)
	d.Resume("dlq")
	expect(t, d.Read("out"))
	d.AdvanceClock(time.Minute)
	expect(t, d.Read("out"), "a2=7@1m0s", "a1=7@1m0s")
}

func TestAKeyParksTenThousandElementsAndTheNextIsALetter(t *testing.T) {
	failAt(t, "Check a")
	d := weirtest.NewDriver(t, retryingLater())
	putAt(d, "in", strings.Repeat("a ", 100), 1)
	for range 99 {
		putAt(d, "in", strings.Repeat("a ", 100), 1)
	}
	putAt(d, "in", "a b", 2)
	wantLetters(t, d, `Check weir.parkingError "a b"`)
	failAt(t)
	d.AdvanceClock(time.Minute)
	if got := len(d.Read("out")); got != 10_001 {
		t.Errorf("it has written %d records", got)
	}
}

func TestAParkedElementIsLateForNoWindow(t *testing.T) {
	failAt(t, "Check a")
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		stamps := weir.Apply(weir.Apply(chain(s, cluster), "Split", split), "Check", stamp(&stamped{"Check"}), laterByInitial(time.Hour))
		sums := weir.Apply(weir.Apply(stamps, "Again", split), "Sum", sumItems(window.NewFixedWindows(time.Hour)))
		finish(s, cluster, weir.Apply(sums, "Encode", encodeTotal))
	})
	putAt(d, "in", "a b", 1)
	d.AdvanceWatermark(morning.Add(48 * time.Hour))
	expect(t, d.Read("out"))
	failAt(t)
	d.AdvanceClock(time.Hour)
	expect(t, d.Read("out"), "={Key:all Value:14 Start:2010-12-01 08:00:00 +0000 UTC End:2010-12-01 09:00:00 +0000 UTC}")
}

var laterForWider = weir.RetryLaterFn(func(it widerItem) string { return it.Name[:1] })

func TestParkedElementsAreMigrated(t *testing.T) {
	failAt(t, "Encode ")
	d := weirtest.NewDriver(t, encoding("Encode", split, encodeItem, laterByInitial(time.Hour)))
	putAt(d, "in", "a1 a2", 1)
	d.RestartWith(encoding("Encode", splitWider, encodeWider, laterForWider(time.Hour)))
	failAt(t)
	d.AdvanceClock(time.Hour)
	expect(t, d.Read("out"), "={Note: Name:a1 Count:7}", "={Note: Name:a2 Count:7}")
}

func TestRetryLaterIsRefusedWhereItCannotWork(t *testing.T) {
	later := laterByInitial(time.Minute)
	for want, build := range map[string]func(items){
		"from 1 to 1000 delays":       func(c items) { weir.Apply(c, "X", check, laterByInitial()) },
		"and was given [1m0s -1s]":    func(c items) { weir.Apply(c, "X", check, laterByInitial(time.Minute, -time.Second)) },
		"takes weirtest_test.widerI":  func(c items) { weir.Apply(c, "X", check, laterForWider(time.Minute)) },
		"give it to one step":         func(c items) { c.With(later) },
		"one call for each element":   func(c items) { weir.Apply(c, "X", checkAll, later) },
		"make one call at a time":     func(c items) { weir.Apply(c, "X", check, later, weir.Concurrent(2)) },
		"give the step one of them":   func(c items) { weir.Apply(c, "X", check, later, weir.PauseOnOutage(2, time.Second, time.Second)) },
		"not for a branch, a table o": func(c items) { weir.Apply(c, "X", count(&counting{}), later) },
		"assign the windows behind":   func(c items) { weir.Apply(c.WindowInto("W", window.NewFixedWindows(time.Hour)), "X", check, later) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("it panics with %q, want %q", got, want)
				}
			}()
			weirtest.NewDriver(t, stamping(func(c items) items { build(c); return c }))
		}()
	}
}

package guard

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

func TestAnElementIsHandedBackOnlyForATransientErrorAndAfterBriefRetries(t *testing.T) {
	for name, c := range map[string]struct {
		given HandBack
		err   error
		calls int64
		// These are the attempts with which the element is handed back, or reported.
		handedBack, reported int64
	}{
		// The pauses are up to 100, 200 and 400 ms, and at least half that.
		"a fresh element":     {HandBack{}, errBusy, 3, 3, 0},
		"a probe":             {HandBack{Earlier: 7, Once: true}, errBusy, 1, 8, 0},
		"a last attempt":      {HandBack{Earlier: 7, Once: true, Last: true}, errBusy, 1, 0, 8},
		"an error that lasts": {HandBack{Earlier: 7, Once: true}, errors.New("malformed"), 1, 0, 8},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var g Guard
				var calls, reported int64
				g.HandBackTo(&c.given)
				config := configWith(t, Retry(1000, 100*time.Millisecond, time.Hour), PauseOnOutage(2, time.Second, time.Minute))
				err := g.Setup(config, ofText(func(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
					calls++
					return append(out, in), c.err
				}))
				outputs, stop := g.Run(t.Context(), nil, "in", func(f failure.Record) { reported = f.Attempts })
				if err != nil || stop != nil || len(outputs) > 0 || c.given.Succeeded > 0 {
					t.Fatalf("got %v, %v, the outputs %v and %d successes", err, stop, outputs, c.given.Succeeded)
				}
				if calls != c.calls || c.given.Attempts != c.handedBack || reported != c.reported {
					t.Errorf("got %d calls, and %d attempts handed back and %d reported; want %d, %d and %d", calls, c.given.Attempts, reported, c.calls, c.handedBack, c.reported)
				}
			})
		})
	}
}

func TestOnOtherRunnersAnElementWaitsInPlaceUntilItIsOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const longest = time.Minute
		config, began := configWith(t, PauseOnOutage(2, time.Second, longest)), time.Now()
		go func() {
			time.Sleep(time.Hour)
			_, _ = attempt(t.Context(), t, config, func() error { return nil })
		}()
		failures, stop := attempt(t.Context(), t, config, func() error { return errBusy })
		if took := time.Since(began) - time.Hour; failures != 1 || stop != nil || took < longest || took > 3*longest {
			t.Errorf("got %d failures and %v, %v after another element succeeded", failures, stop, took)
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if failures, stop := attempt(ctx, t, config, func() error { return errBusy }); failures != 0 || !errors.Is(stop, context.DeadlineExceeded) {
			t.Errorf("got %d failures and %v, want only the end of the bundle", failures, stop)
		}
	})
}

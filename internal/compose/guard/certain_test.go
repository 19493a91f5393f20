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

var errDown = failure.CertainOutage(errors.New("it is down"))

func TestACertainOutageIsHandedBackEvenAtTheLastAttempt(t *testing.T) {
	var g Guard
	given := HandBack{Earlier: 7, Once: true, Last: true}
	g.HandBackTo(&given)
	err := g.Setup(configWith(t, PauseOnOutage(2, time.Second, time.Minute)), ofText(func(context.Context, beam.T, []beam.U) ([]beam.U, error) { return nil, errDown }))
	_, stop := g.Run(t.Context(), nil, "in", func(failure.Record) { t.Error("it became a failure") })
	if err != nil || stop != nil || given.Attempts != 8 || !given.Certain {
		t.Errorf("got %v, %v and %+v", err, stop, given)
	}
}

func TestACertainOutageIsWaitedOutInPlaceThoughOthersSucceed(t *testing.T) {
	for _, inOrder := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			config, ends := configWith(t, PauseOnOutage(2, time.Second, time.Minute)), time.Now().Add(time.Hour)
			config.Outage.InOrder = inOrder
			time.AfterFunc(time.Minute, func() { _, _ = attempt(t.Context(), t, config, func() error { return nil }) })
			failures, stop := attempt(t.Context(), t, config, func() error {
				if time.Now().Before(ends) {
					return errDown
				}
				return nil
			})
			if failures != 0 || stop != nil {
				t.Errorf("in order: %t: got %d failures and %v", inOrder, failures, stop)
			}
		})
	}
}

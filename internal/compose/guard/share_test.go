package guard

import (
	"errors"
	"strings"
	"testing"
)

func TestTheShareOfFailuresIsOfTheLastElementsAcrossDoFns(t *testing.T) {
	for _, c := range []struct {
		share    float64
		of       int
		outcomes string // x fails
		stopsAt  int
	}{
		{0.5, 4, "xxx", 2},
		{0.5, 4, "x.x.x.x.x.x.xx", 13},
		{0.25, 4, "x...x...x........x..x", 20},
		{0, 10, "....x", 4},
		{0.29, 100, strings.Repeat("x", 30), 29},
		{1, 1, "xxx", -1},
	} {
		config, stoppedAt := configWith(t, MaxFailureShare(0, 1), MaxFailureShare(c.share, c.of), Retry(2, 0, 0)), -1
		for i, outcome := range c.outcomes {
			failures, stop := attempt(t.Context(), t, config, func() error {
				if outcome == 'x' {
					return errBusy
				}
				return nil
			})
			if stop != nil {
				if stoppedAt = i; failures != 0 || !errors.Is(stop, errBusy) {
					t.Errorf("%+v: stopped with %d failures and %v", c, failures, stop)
				}
				break
			}
		}
		if stoppedAt != c.stopsAt {
			t.Errorf("%+v: stopped at %d", c, stoppedAt)
		}
	}
}

func TestAFailureThatTheRunnerHasFoundCountsTowardNoLimit(t *testing.T) {
	d := drive(t, explode, MaxFailureShare(0.5, 2), MaxConsecutiveFailures(1))
	for i, overruled := range []error{errBusy, errBusy, errBusy, nil} {
		d.Overrule(overruled)
		if _, stop := d.run(t.Context(), "a"); stop != nil || len(d.failures) != i+1 {
			t.Fatalf("element %d gave %v, after %d failures", i, stop, len(d.failures))
		}
	}
}

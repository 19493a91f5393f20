package weir

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// These tests drive a guard directly, since a pipeline fixes neither the order of
// its elements nor its clock.

func configWith(t *testing.T, options ...Option) stepConfig {
	t.Helper()
	config := stepConfig{Name: "Call"}
	if err := config.configure(reflect.TypeFor[error](), options); err != nil {
		t.Fatal(err)
	}
	return config
}

// attempt runs a new guard on one element, for which the step returns outcome().
func attempt(ctx context.Context, t *testing.T, config stepConfig, outcome func() error) (failures int, stop error) {
	t.Helper()
	var g guard
	if err := g.setupWith(config, func(_ context.Context, _ beam.T, out []beam.U) ([]beam.U, error) { return out, outcome() }); err != nil {
		t.Fatal(err)
	}
	_, stop = g.run(ctx, nil, nil, func(Failure) { failures++ })
	return failures, stop
}

func TestBackOffDoublesUpToTheLongestPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const attempts = 80 // more doublings than a Duration has bits
		var calls []time.Time
		failures, stop := attempt(t.Context(), t, configWith(t, Retry(attempts, time.Second, 10*time.Second)), func() error {
			calls = append(calls, time.Now())
			return Transient(errors.New("busy"))
		})
		if failures != 1 || stop != nil || len(calls) != attempts {
			t.Fatalf("got %d failures and %v after %d calls", failures, stop, len(calls))
		}
		want := time.Second
		for i := 1; i < attempts; i++ {
			if pause := calls[i].Sub(calls[i-1]); pause < want/2 || pause > want {
				t.Errorf("pause %d is %v, want %v to %v", i, pause, want/2, want)
			}
			want = min(2*want, 10*time.Second)
		}
	})
}

func TestEndOfTheContextEndsAPauseWithoutAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began, calls := time.Now(), 0
		failures, stop := attempt(ctx, t, configWith(t, Retry(5, time.Hour, time.Hour)), func() error {
			calls++
			return Transient(errors.New("busy"))
		})
		if took := time.Since(began); failures != 0 || calls != 1 || !errors.Is(stop, context.DeadlineExceeded) || took != time.Second {
			t.Errorf("got %d failures and %v after %d calls and %v", failures, stop, calls, took)
		}
	})
}

func TestConsecutiveFailuresOutliveADoFnAndASuccessResetsThem(t *testing.T) {
	config := configWith(t, MaxConsecutiveFailures(2), Retry(3, 0, 0))
	busy := Transient(errors.New("busy"))
	var stoppedAt []int
	for i, outcome := range []error{busy, busy, nil, busy, busy, busy, busy, nil, busy} {
		if _, stop := attempt(t.Context(), t, config, func() error { return outcome }); stop != nil {
			stoppedAt = append(stoppedAt, i)
		}
	}
	if want := []int{5, 6}; !slices.Equal(stoppedAt, want) {
		t.Errorf("stopped at %v, want %v", stoppedAt, want)
	}
}

func TestNilElementIsAFailureUnderEveryOption(t *testing.T) {
	config := stepConfig{Name: "Keep", Step: keepAll.declaration.key, Origin: asItIs.declaration.key}
	if err := config.configure(reflect.TypeFor[string](), []Option{EncodeElements()}); err != nil {
		t.Fatal(err)
	}
	var g guard
	if err := g.setup(config); err != nil {
		t.Fatal(err)
	}
	var f Failure
	if _, stop := g.run(t.Context(), nil, nil, func(got Failure) { f = got }); stop != nil || f.InputElement != "null" || f.InputElementCoder != "" {
		t.Errorf("got %+v, %v", f, stop)
	}
}

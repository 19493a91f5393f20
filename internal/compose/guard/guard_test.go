package guard

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

// These tests drive a guard directly, since a pipeline fixes neither the order of
// its elements nor its clock.

var (
	errBusy = new(failure.WithMark(errors.New("busy"), failure.Transient))
	asItIs  = failure.Formatters.Declare("OriginFn", failure.NewFormatter(func(s string) string { return s }))
)

func keepText(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
	return append(out, in.(string)), nil
}

func ofText(process Processor) Function {
	return Function{In: reflect.TypeFor[string](), Process: process}
}

func configWith(t *testing.T, options ...Option) StepConfig {
	t.Helper()
	config := StepConfig{Name: "Call"}
	if err := config.Configure(reflect.TypeFor[error](), options); err != nil {
		t.Fatal(err)
	}
	return config
}

// attempt runs a new guard on one element, for which the step returns outcome().
func attempt(ctx context.Context, t *testing.T, config StepConfig, outcome func() error) (failures int, stop error) {
	t.Helper()
	var g Guard
	if err := g.Setup(config, ofText(func(_ context.Context, _ beam.T, out []beam.U) ([]beam.U, error) { return out, outcome() })); err != nil {
		t.Fatal(err)
	}
	_, stop = g.Run(ctx, nil, nil, func(failure.Record) { failures++ })
	return failures, stop
}

func TestBackOffDoublesUpToTheLongestPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const attempts = 80 // more doublings than a Duration has bits
		var calls []time.Time
		failures, stop := attempt(t.Context(), t, configWith(t, Retry(attempts, time.Second, 10*time.Second)), func() error {
			calls = append(calls, time.Now())
			return errBusy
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
			return errBusy
		})
		if took := time.Since(began); failures != 0 || calls != 1 || !errors.Is(stop, context.DeadlineExceeded) || took != time.Second {
			t.Errorf("got %d failures and %v after %d calls and %v", failures, stop, calls, took)
		}
	})
}

func TestConsecutiveFailuresOutliveADoFnAndASuccessResetsThem(t *testing.T) {
	config := configWith(t, MaxConsecutiveFailures(2), Retry(3, 0, 0))
	var stoppedAt []int
	for i, outcome := range []error{errBusy, errBusy, nil, errBusy, errBusy, errBusy, errBusy, nil, errBusy} {
		if _, stop := attempt(t.Context(), t, config, func() error { return outcome }); stop != nil {
			stoppedAt = append(stoppedAt, i)
		}
	}
	if want := []int{5, 6}; !slices.Equal(stoppedAt, want) {
		t.Errorf("stopped at %v, want %v", stoppedAt, want)
	}
}

func TestNilElementIsAFailureUnderEveryOption(t *testing.T) {
	config := StepConfig{Name: "Keep", Origin: asItIs.Key}
	if err := config.Configure(reflect.TypeFor[string](), []Option{EncodeElements()}); err != nil {
		t.Fatal(err)
	}
	var g Guard
	if err := g.Setup(config, ofText(keepText)); err != nil {
		t.Fatal(err)
	}
	var f failure.Record
	if _, stop := g.Run(t.Context(), nil, nil, func(got failure.Record) { f = got }); stop != nil || f.InputElement != "null" || f.InputElementCoder != "" {
		t.Errorf("got %+v, %v", f, stop)
	}
}

func TestAnElementOfAnotherTypeStopsTheJobAndIsNoFailure(t *testing.T) {
	var g Guard
	if err := g.Setup(StepConfig{Name: "Keep"}, ofText(keepText)); err != nil {
		t.Fatal(err)
	}
	_, stop := g.Run(t.Context(), nil, time.Time{}, func(f failure.Record) { t.Errorf("got the failure %+v", f) })
	if stop == nil || !strings.Contains(stop.Error(), `step "Keep": a string has been decoded as a time.Time`) {
		t.Errorf("got %v", stop)
	}
}

func TestGoexitEndsTheWorkerInsteadOfHangingTheJob(t *testing.T) {
	const child = "WEIR_TEST_GOEXIT"
	if os.Getenv(child) != "" {
		var g Guard
		quit := func(context.Context, beam.T, []beam.U) ([]beam.U, error) { runtime.Goexit(); return nil, nil }
		if err := g.Setup(StepConfig{Name: "Quit"}, ofText(quit)); err != nil {
			t.Fatal(err)
		}
		go func() { _, _ = g.Run(t.Context(), nil, "x", func(failure.Record) {}) }()
		select {} // as a runner waits for the bundle
	}

	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), child+"=1")
	output, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(output), `step "Quit" called runtime.Goexit`) {
		t.Errorf("got %v:\n%s", err, output)
	}
}

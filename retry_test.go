package weir_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

// outage is a call that fails Times times. The size of the file at Log counts the
// attempts, which works with a worker in another process.
type outage struct {
	Log   string
	Times int64
	Kind  string
}

var callFlaky = weir.FlatMapFn(func(o outage) ([]string, error) {
	calls, _ := os.ReadFile(o.Log)
	if err := os.WriteFile(o.Log, append(calls, '.'), 0o600); err != nil {
		return nil, weir.Fatal(err)
	}
	if int64(len(calls)) >= o.Times {
		return []string{filepath.Base(o.Log)}, nil
	}
	err := fmt.Errorf("call %d: %w", len(calls)+1, &quotaError{limit: 3})
	switch {
	case o.Kind == "transient", o.Kind == "worsening" && len(calls) == 0:
		err = fmt.Errorf("wrapped: %w", weir.Transient(err))
	case o.Kind == "fatal":
		err = weir.Transient(fmt.Errorf("wrapped: %w", weir.Fatal(err)))
	case o.Kind == "fatal panic":
		panic(weir.Fatal(err))
	}
	return []string{"partial"}, err
})

func wantCalls(t *testing.T, o outage, want int) {
	t.Helper()
	if calls, err := os.ReadFile(o.Log); err != nil || len(calls) != want {
		t.Errorf("%s: got %d calls, %v; want %d", filepath.Base(o.Log), len(calls), err, want)
	}
}

func wantStoppedBy(j job, parts ...string) {
	j.t.Helper()
	err := ptest.Run(j.pipeline)
	if err == nil {
		j.t.Fatal("the job succeeded")
	}
	wantContains(j.t, err.Error(), parts...)
}

func TestRetryRepeatsOnlyTransientErrorsAndRecordsTheAttempts(t *testing.T) {
	dir := t.TempDir()
	calls := map[outage]int{
		{dir + "/healthy", 0, "transient"}:   1,
		{dir + "/recovers", 2, "transient"}:  3,
		{dir + "/down", 9, "transient"}:      3,
		{dir + "/worsening", 9, "worsening"}: 2,
		{dir + "/permanent", 9, ""}:          1,
	}
	var inputs []outage
	for o := range calls {
		inputs = append(inputs, o)
	}
	j := newJob(t)
	in := start(j, inputs...).With(weir.Retry(3, time.Microsecond, time.Millisecond))
	output, failures := collectResult(j, weir.Apply(in, "Call", callFlaky))
	j.run()

	output.want("healthy", "recovers")
	var got []string
	for _, f := range failures.values() {
		got = append(got, fmt.Sprintf("%d, %s, %s", f.Attempts, f.ExceptionType, f.ExceptionMessage))
	}
	wantInAnyOrder(t, got, []string{
		"1, *weir_test.quotaError, call 1: over 3",
		"2, *weir_test.quotaError, call 2: over 3",
		"3, *weir_test.quotaError, wrapped: call 3: over 3",
	})
	for o, want := range calls {
		wantCalls(t, o, want)
	}
}

func TestAStepsOwnOptionOverridesTheChainsAndNoneMeansNoRetry(t *testing.T) {
	overridden, plain := outage{t.TempDir() + "/overridden", 9, "transient"}, outage{t.TempDir() + "/plain", 9, "transient"}
	j := newJob(t)
	_, own := collectResult(j, weir.Apply(start(j, overridden).With(weir.Retry(5, 0, 0)), "Own", callFlaky, weir.Retry(2, 0, 0)))
	_, none := collectResult(j, weir.Apply(start(j, plain), "None", callFlaky).With(weir.Retry(5, 0, 0)))
	j.run()

	wantCalls(t, overridden, 2)
	wantCalls(t, plain, 1)
	if own, none := own.only().Attempts, none.only().Attempts; own != 2 || none != 0 {
		t.Errorf("got %d and %d attempts, want 2 and 0", own, none)
	}
}

func TestFatalErrorStopsTheJob(t *testing.T) {
	for _, kind := range []string{"fatal", "fatal panic"} {
		t.Run(kind, func(t *testing.T) {
			j := newJob(t)
			// One retry would succeed.
			in := start(j, outage{t.TempDir() + "/log", 1, kind})
			collectResult(j, weir.Apply(in, "Call", callFlaky, weir.Retry(3, 0, 0)))
			wantStoppedBy(j, "Call", "fatal error", "call 1: over 3")
		})
	}
}

func TestConsecutiveFailuresStopTheJobOnlyBeyondTheLimit(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, "a", "b"), "Number", number, weir.MaxConsecutiveFailures(2)))
	j.run()
	wantFailures(failures, "Number(a)", "Number(b)")

	j = newJob(t)
	collectResult(j, weir.Apply(start(j, "a", "b", "c"), "Number", number, weir.MaxConsecutiveFailures(2)))
	wantStoppedBy(j, "Number", "more than 2 elements in a row failed", "invalid syntax")
}

func TestMarksKeepTheErrorAndLeaveNilAlone(t *testing.T) {
	for _, mark := range []func(error) error{weir.Transient, weir.Fatal} {
		if err := mark(os.ErrClosed); !errors.Is(err, os.ErrClosed) || err.Error() != os.ErrClosed.Error() || mark(nil) != nil {
			t.Errorf("got %v, and %v for nil", err, mark(nil))
		}
	}
}

func TestAMarkedErrorShowsNoFieldsToAnEncoder(t *testing.T) {
	if got, err := json.Marshal(weir.Transient(errors.New("busy"))); err != nil || string(got) != "{}" {
		t.Errorf("got %s and the error %v", got, err)
	}
}

func TestEachStepCountsItsFailures(t *testing.T) {
	j := newJob(t)
	numbers := weir.Apply(start(j, "a", "b", "-1", "3", "4"), "Number", number)
	collectResult(j, weir.Apply(weir.Apply(numbers, "Even", even), "Divide", divide))
	result := ptest.RunAndValidate(t, j.pipeline)

	var got []string
	for _, c := range result.Metrics().Query(func(r beam.MetricResult) bool { return r.Namespace() == "weir.failures" }).Counters() {
		got = append(got, fmt.Sprint(c.Name(), "=", c.Result()))
	}
	wantInAnyOrder(t, got, []string{"Number=2", "Even=1"})
}

func TestBadOptionsAreRefusedWithTheStepsName(t *testing.T) {
	for want, option := range map[string]weir.Option{
		"an Option is a zero value":                 {},
		"weir.Retry(0, 0s, 0s)":                     weir.Retry(0, 0, 0),
		"weir.Retry(2, -1s, 0s)":                    weir.Retry(2, -time.Second, 0),
		"weir.Retry(2, 1m0s, 1s)":                   weir.Retry(2, time.Minute, time.Second),
		"weir.MaxConsecutiveFailures(-1)":           weir.MaxConsecutiveFailures(-1),
		"weir.InputFn was given a nil function":     weir.InputFn[string](nil),
		"InputFn was called after package initiali": weir.InputFn(func(s string) string { return s }),
	} {
		wantContains(t, refusal(func() { weir.Apply(start(newJob(t), "1"), "Number", number, option) }), `step "Number"`, want)
	}
}

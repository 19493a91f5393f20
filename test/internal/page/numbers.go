package page

import (
	"errors"
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

var (
	numberOrigin = weir.OriginFn(func(n int) string { return fmt.Sprint("number ", n) })
	maskedNumber = weir.InputFn(func(int) string { return "masked" })
	timesTen     = weir.MapFn(func(n int) (int, error) { return 10 * n, nil })
	smallOnly    = weir.FilterFn(func(n int) (bool, error) {
		if n >= 120 {
			return false, errors.New("too large")
		}
		return n > 0, nil
	})
)

// CheckedNumbers builds a pipeline of 20 numbers, of which 8 fail, 1 is dropped and 11 are summed.
func CheckedNumbers(j *harness.Job) {
	in := weir.Of[int](j.S, steps.Numbers(j.S, 20)).WithOrigin(numberOrigin)
	res := weir.Apply(weir.Apply(in, "Scale", timesTen), "Check", smallOnly, maskedNumber).Result()
	j.Expect(beam.CombinePerKey(j.S.Scope("Sum"), steps.Add, steps.Keyed(j.S.Scope("Key"), 1, res.Output)), "0: 660")
	beam.Reshuffle(j.S.Scope("Letters"), res.Failures)
}

// RequireCheckedNumbers requires the steps and counts that a finished CheckedNumbers has.
func RequireCheckedNumbers(t *testing.T, s monitor.Status) {
	t.Helper()
	var got []string
	for _, name := range []string{"Scale", "Check", "Key", "Sum", "weir.Failures", "Letters"} {
		step := StepNamed(s, name)
		if len(step.Inputs) == 0 {
			t.Fatalf("no step %q with an input in %+v", name, s.Steps)
		}
		got = append(got, fmt.Sprintf("%s %s after %s: %d in, %d failed, %s", step.Kind, name, s.Steps[step.Inputs[0]].Kind, step.Records, step.Failures, step.Watermark.State))
	}
	if diff := cmp.Diff([]string{
		"step Scale after reshuffle: 20 in, 0 failed, final", "step Check after step: 20 in, 8 failed, final",
		"step Key after step: 11 in, 0 failed, final", "combine Sum after step: 11 in, 0 failed, final",
		"flatten weir.Failures after step: 8 in, 0 failed, final", "reshuffle Letters after flatten: 8 in, 0 failed, final",
	}, got); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
}

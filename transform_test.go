package weir_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

func init() { register.DoFn3x0[string, func(int), func(weir.Failure)](&ownErrorsFn{}) }

type ownErrorsFn struct{ Step string }

func (fn *ownErrorsFn) ProcessElement(word string, emit func(int), fail func(weir.Failure)) {
	if n, err := strconv.Atoi(word); err != nil {
		fail(weir.NewFailure(fn.Step, word, err))
	} else {
		emit(n)
	}
}

func ownErrors(s beam.Scope, name string, in beam.PCollection) weir.Result {
	output, failures := beam.ParDo2(s, &ownErrorsFn{Step: name}, in)
	return weir.Result{Output: output, Failures: failures}
}

func TestTransformIsAStepBetweenTwoOrigins(t *testing.T) {
	j := newJob(t)
	each := weir.Apply(start(j, "x 0 5", "!").WithOrigin(verbatim), "Words", words)
	numbers := weir.Apply(each.WithoutOrigin(), "Own", weir.Transform[string, int](ownErrors))
	output, failures := collectResult(j, weir.Apply(numbers.WithOrigin(hashNumber), "Divide", divide))
	j.run()

	output.want(20)
	wantFailures(failures, "Words(!) from !", "Own(x)", "Divide(0) from #0")
}

func TestFailuresWithDifferentWindowingMeetInTheGlobalWindow(t *testing.T) {
	j := newJob(t)
	rewindow := weir.Transform[string, int](func(s beam.Scope, name string, in beam.PCollection) weir.Result {
		return ownErrors(s, name, beam.WindowInto(s, window.NewFixedWindows(time.Second), in))
	})
	in := weir.Of[string](j.root, windowed(j, window.NewFixedWindows(5*time.Second), "!", "x 5"))
	output, failures := collectResult(j, weir.Apply(weir.Apply(in, "Words", words), "Own", rewindow))
	j.run()

	var got []record[string]
	for _, r := range failures.records() {
		got = append(got, record[string]{r.Value.PipelineStep, r.EventTime, r.Window})
	}
	wantInAnyOrder(t, got, []record[string]{{"Words", 1000, "[*]"}, {"Own", 3000, "[*]"}})
	wantInAnyOrder(t, output.records(), []record[int]{{5, 3000, "[3000:4000)"}})
}

func TestMistakesWithATransformAreRefused(t *testing.T) {
	in := start(newJob(t), "1")
	step := weir.Transform[string, int](ownErrors)
	noFailures := func(_ beam.Scope, _ string, in beam.PCollection) weir.Result { return weir.Result{Output: in} }

	wantRefused(t, in.WithOrigin(verbatim), step, "origin cannot be kept", "call WithoutOrigin")
	wantRefused(t, in, weir.Transform[string, string](ownErrors), "its Output holds int; it must be a collection of string")
	wantRefused(t, in, weir.Transform[string, string](noFailures), "its Failures is not set")
	wantRefused(t, in, weir.Transform[string, int](nil), "nil function")
	wantPanic(t, func() { weir.Apply(in, "Own", step, weir.MaxConsecutiveFailures(1)) }, `step "Own": options do not apply`)
}

func TestTransformIsRefusedWhileAMaskIsInForce(t *testing.T) {
	masked := start(newJob(t), "1").With(lastFour)
	step := weir.Transform[string, int](ownErrors)
	weir.Apply(masked.With(weir.DefaultInput()), "Unmasked", step)

	defer func() { wantContains(t, fmt.Sprint(recover()), `step "Own"`, "cannot mask", "DefaultInput") }()
	weir.Apply(masked, "Own", step)
}

func TestTransformsFailuresAreCounted(t *testing.T) {
	j := newJob(t)
	weir.Apply(start(j, "1", "x", "y"), "Own", weir.Transform[string, int](ownErrors)).Result()

	counters := ptest.RunAndValidate(t, j.pipeline).Metrics().AllMetrics().Counters()
	if len(counters) != 1 || counters[0].Name() != "Own" || counters[0].Result() != 2 {
		t.Errorf("got %+v, want 2 under the step's name", counters)
	}
}

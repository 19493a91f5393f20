package weir_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

// These are written for beam.ParDo and know nothing of Weir.

func emitWords(_ context.Context, line string, emit func(string)) error {
	for word := range strings.FieldsSeq(line) {
		if word == "!" {
			return errors.New("shouting")
		}
		emit(word)
	}
	return nil
}

func delay(_ beam.PaneInfo, w beam.Window, at beam.EventTime, line string) (beam.EventTime, string) {
	return at.Add(time.Second), fmt.Sprint(line, w)
}

func average(key string, next func(*int) bool) (string, int) {
	sum, count := 0, 0
	for n := 0; next(&n); sum += n {
		count += min(n, 1)
	}
	return key, sum / count
}

func describeWith(initial string, u unit, all []int, next func(*int) bool, names func(string) func(*string) bool) (string, error) {
	var n int
	var name string
	if !next(&n) || !names(initial)(&name) {
		return "", errors.New("unknown")
	}
	return fmt.Sprint(name, " ", n, all, u.Name), nil
}

type scaleFn struct {
	Factor string
	factor int
}

func (fn *scaleFn) Setup() (err error) {
	fn.factor, err = strconv.Atoi(fn.Factor)
	return err
}

func (fn *scaleFn) ProcessElement(n int) int { return fn.factor / n }

type holdFn struct{ held []string }

func (fn *holdFn) ProcessElement(in string, _ func(string)) { fn.held = append(fn.held, in[1:]) }

func (fn *holdFn) FinishBundle(emit func(string)) {
	for _, held := range fn.held {
		emit(held)
	}
	fn.held = nil
}

var (
	adaptedWords    = weir.AdaptFn[string, string](emitWords)
	adaptedNumber   = weir.AdaptFn[string, int](strconv.Atoi)
	adaptedDelay    = weir.AdaptFn[string, string](delay)
	adaptedAverage  = weir.AdaptFn[weir.KV[string, []int], weir.KV[string, int]](average)
	adaptedDescribe = weir.AdaptFn[string, string](describeWith)
	adaptedKey      = weir.AdaptFn[string, weir.KV[string, string]](byInitial)
	adaptedSwap     = weir.AdaptFn[weir.KV[string, string], weir.KV[string, string]](func(k beam.X, v beam.Y, emit func(beam.Y, beam.X)) { emit(v, k) })
	adaptedScale    = weir.AdaptDoFn[int, int, *scaleFn]()
	adaptedHold     = weir.AdaptDoFn[string, string, *holdFn]()
)

func TestAdaptedCodeGainsFailuresAndKeepsTheOrigin(t *testing.T) {
	j := newJob(t)
	each := weir.Apply(start(j, "1 x 0", "2 !", "5").WithOrigin(verbatim), "Words", adaptedWords)
	numbers := weir.Apply(each, "Number", adaptedNumber)
	output, failures := collectResult(j, weir.Apply(numbers, "Scale", adaptedScale(&scaleFn{Factor: "10"})))
	j.run()

	output.want(10, 2)
	wantFailures(failures, "Words(2 !) from 2 !", "Number(x) from 1 x 0", "Scale(0) from 1 x 0")
}

func TestAdaptedFunctionSeesItsWindowAndSetsEventTime(t *testing.T) {
	j := newJob(t)
	in := weir.Of[string](j.root, windowed(j, window.NewFixedWindows(5*time.Second), "ab"))
	output, _ := collectResult(j, weir.Apply(in, "Delay", adaptedDelay))
	j.run()

	wantInAnyOrder(t, output.records(), []record[string]{{"ab[0:5000)", 3000, "[0:5000)"}})
}

func TestAdaptedFunctionTakesAndGivesKeyedElements(t *testing.T) {
	j := newJob(t)
	swapped, _ := collectResult(j, weir.Apply(weir.Apply(start(j, "tea"), "Key", adaptedKey), "Swap", adaptedSwap))
	groups := start(j, weir.KV[string, []int]{Key: "a", Value: []int{2, 4}}, weir.KV[string, []int]{Key: "b", Value: []int{0}})
	averages, failures := collectResult(j, weir.Apply(groups, "Average", adaptedAverage))
	j.run()

	swapped.want(weir.KV[string, string]{Key: "tea", Value: "t"})
	averages.want(weir.KV[string, int]{Key: "a", Value: 3})
	wantFailures(failures, `Average({"Key":"b","Value":[0]})`)
}

func TestAdaptedFunctionReadsItsSideInputs(t *testing.T) {
	j := newJob(t)
	seven, names := beam.Create(j.root, 7), beam.ParDo(j.root, byInitial, beam.Create(j.root, "apple", "bean"))
	step := adaptedDescribe.WithSideInputs(beam.Create(j.root, unit{"kg"}), seven, seven, names)
	output, failures := collectResult(j, weir.Apply(start(j, "a", "b", "c").WithOrigin(verbatim), "Describe", step))
	j.run()

	output.want("apple 7 [7]kg", "bean 7 [7]kg")
	wantFailures(failures, "Describe(c) from c")
}

func TestAdaptedDoFnCanEmitWhenItsBundleEnds(t *testing.T) {
	j := newJob(t)
	output, failures := collectResult(j, weir.Apply(start(j, "ab", "", "cd"), "Hold", adaptedHold(&holdFn{})))
	j.run()

	output.want("b", "d")
	wantFailures(failures, "Hold()")
}

func TestSetupErrorOfAnAdaptedDoFnNamesTheStep(t *testing.T) {
	j := newJob(t)
	weir.Apply(start(j, 1), "Scale", adaptedScale(&scaleFn{Factor: "ten"})).Result()

	wantContains(t, strings.ReplaceAll(fmt.Sprint(ptest.Run(j.pipeline)), `\`, ""), `step "Scale": Setup: strconv.Atoi`)
}

var unadaptables = map[string]weir.Step[string, string]{
	"it uses state":                 weir.AdaptFn[string, string](func(state.Provider, string, int) string { return "" }),
	"it uses timers":                weir.AdaptFn[string, string](func(timers.Provider, string, int) string { return "" }),
	"it uses a restriction":         weir.AdaptFn[string, string](func(*sdf.LockRTracker, string, func(string)) {}),
	"it uses bundle finalization":   weir.AdaptFn[string, string](func(beam.BundleFinalization, string) string { return "" }),
	"it has 2 outputs":              weir.AdaptFn[string, string](func(string, func(string)) string { return "" }),
	"it has 0 outputs":              weir.AdaptFn[string, string](func(string) error { return nil }),
	"its main input is not string":  weir.AdaptFn[string, string](strconv.Itoa),
	"its output is int, not string": weir.AdaptFn[string, string](strconv.Atoi),
	"weir.KV[string, string]":       weir.AdaptFn[string, string](byInitial),
	"nil function":                  weir.AdaptFn[string, string](nil),
	"use weir.AdaptDoFn":            weir.AdaptFn[string, string](&holdFn{}),
	"with a ProcessElement method":  weir.AdaptDoFn[string, string, *unit]()(&unit{}),
	"takes 4 side inputs":           adaptedDescribe,
}

func TestCodeThatCannotBeAdaptedIsRefused(t *testing.T) {
	in := start(newJob(t), "a")
	for reason, step := range unadaptables {
		wantRefused(t, in, step, reason)
	}
	wantRefused(t, in, weir.AdaptFn[string, int](strconv.Atoi), "at package level: var myFn = weir.AdaptFn")
	wantRefused(t, in.WithOrigin(verbatim), adaptedHold(&holdFn{}), "origin cannot be kept", "WithoutOrigin")
}

// unsteadyFn reads its side input to the end, and then fails every other call.
type unsteadyFn struct{ calls int }

func (fn *unsteadyFn) ProcessElement(sum int, next func(*int) bool, emit func(int)) error {
	for n := 0; next(&n); {
		sum += n
	}
	emit(sum)
	fn.calls++
	if fn.calls%2 == 1 {
		return weir.Transient(errors.New("busy"))
	}
	return nil
}

var adaptedUnsteady = weir.AdaptDoFn[int, int, *unsteadyFn]()

func TestRetryReadsTheSideInputAgainAndEmitsOnce(t *testing.T) {
	j := newJob(t)
	step := adaptedUnsteady(&unsteadyFn{}).WithSideInputs(beam.Create(j.root, 10, 20))
	output, failures := collectResult(j, weir.Apply(start(j, 1, 2), "Sum", step, weir.Retry(2, time.Millisecond, time.Millisecond)))
	j.run()

	output.want(31, 32)
	wantFailures(failures)
}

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

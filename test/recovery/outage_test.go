package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(inputAndAttempts) }

func inputAndAttempts(f weir.Failure) string { return fmt.Sprint(f.InputElement, " ", f.Attempts) }

// request asks a test whether the dependency answers for a number.
type request struct {
	number  int
	refused bool
}

type callDependency[T any] struct{ Dependency steps.Hook }

func (f *callDependency[T]) Process(ctx context.Context, in T, emit func(int)) error {
	var r request
	switch in := any(in).(type) {
	case int:
		r.number = in
	case weir.KV[int, []int]:
		r.number = in.Key
	}
	emit(r.number) // It must not count if the call fails.
	if f.Dependency.Call(ctx, &r); r.refused {
		return weir.Transient(errors.New("connection refused"))
	}
	return nil
}

var (
	callForNumber = weir.StructFn[*callDependency[int]]()
	callForGroup  = weir.StructFn[*callDependency[weir.KV[int, []int]]]()
	numberOrigin  = weir.OriginFn(func(n int) string { return fmt.Sprint(n) })
	sameNumber    = weir.MapFn(func(n int) (int, error) { return n, nil })
)

func refusing(j *harness.Job, refuses func(number int) bool) steps.Hook {
	return j.Hook(func(_ context.Context, v any) { v.(*request).refused = refuses(v.(*request).number) })
}

const pausedLine = "a step is paused for an outage"

func TestAnOutageMakesNoDeadLetter(t *testing.T) {
	const count = 300
	policy := []weir.Option{weir.Retry(2, 0, 0), weir.PauseOnOutage(3, time.Millisecond, 20*time.Millisecond), weir.MaxConsecutiveFailures(1)}
	call := func(j *harness.Job, numbers beam.PCollection, h steps.Hook) weir.Composer[int] {
		return weir.Apply(weir.Of[int](j.S, numbers), "Call", callForNumber(&callDependency[int]{h}), policy...)
	}
	keyed := func(j *harness.Job) beam.PCollection { return steps.Keyed(j.S, count, numbersTopic(j, count)) }
	for place, chain := range map[string]func(*harness.Job, steps.Hook) weir.Composer[int]{
		"a step with an origin": func(j *harness.Job, h steps.Hook) weir.Composer[int] {
			tracked := weir.Of[int](j.S, numbersTopic(j, count)).WithOrigin(numberOrigin).With(policy...)
			return weir.Apply(weir.Apply(tracked, "Same", sameNumber), "Call", callForNumber(&callDependency[int]{h}))
		},
		"OfGroups": func(j *harness.Job, h steps.Hook) weir.Composer[int] {
			groups := weir.OfGroups[int, int](j.S, beam.GroupByKey(j.S, keyed(j)))
			return weir.Apply(groups, "Call", callForGroup(&callDependency[weir.KV[int, []int]]{h}), policy...)
		},
		"timers": func(j *harness.Job, h steps.Hook) weir.Composer[int] {
			return call(j, beam.ParDo(j.S, &passOnLater{state.MakeValueState[int]("unused"), timers.InEventTime("due")}, keyed(j)), h)
		},
		"a splittable DoFn": func(j *harness.Job, h steps.Hook) weir.Composer[int] {
			return call(j, beam.DropValue(j.S, beam.ParDo(j.S, &steps.CountUp{Splits: 2}, beam.Create(j.S, count))), h)
		},
	} {
		t.Run("behind "+place, func(t *testing.T) {
			j := harness.NewJob(t, 2)
			// The outage lasts for many times the longest pause.
			var calls atomic.Int32
			result := chain(j, refusing(j, func(int) bool { n := calls.Add(1); return n > 20 && n < 80 })).Result()
			j.ExpectAll(result.Output, steps.NumberTexts(count))
			j.ExpectEmpty(beam.ParDo(j.S, inputAndAttempts, result.Failures))
			res := j.Run()
			if pauses := harness.Counters(res, "weir.runner")["pauses"]; pauses == 0 || !strings.Contains(j.Log.String(), "connection refused") {
				t.Errorf("got %d pauses, want some, and their cause in the log", pauses)
			}
		})
	}
}

func TestAPausedStepCommitsWhatIsDoneAndStopsAndRestarts(t *testing.T) {
	const count, before = 300, 100
	j := harness.NewJob(t, 1)
	out := j.CreateTopic("out", 1)
	var cured atomic.Bool
	var answered atomic.Int32
	dependency := refusing(j, func(n int) bool {
		if n >= before && !cured.Load() {
			return true
		}
		answered.Add(1)
		return false
	})
	// Both the retries and the wait for a probe would outlast harness.HangLimit.
	result := weir.Apply(weir.Of[int](j.S, numbersTopic(j, count)), "Call", callForNumber(&callDependency[int]{dependency}),
		weir.Retry(1000, 200*time.Millisecond, time.Hour), weir.PauseOnOutage(2, time.Hour, time.Hour)).Result()
	kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, recordOf, result.Output))
	j.ExpectEmpty(beam.ParDo(j.S, inputAndAttempts, result.Failures))

	ctx, stop := context.WithCancel(t.Context())
	wait := j.StartCopy(ctx)
	harness.Eventually(t, "the pause", func() bool { return strings.Contains(j.Log.String(), pausedLine) })
	out.AwaitText(steps.NumberTexts(before)...)
	stop()
	if _, err := wait(); !errors.Is(err, runner.ErrStopped) {
		t.Fatalf("got %v, want a job that was stopped", err)
	}
	cured.Store(true)
	j.Run()
	out.AwaitText(steps.NumberTexts(count)...)
	if got := answered.Load(); got != count {
		t.Errorf("%d calls succeeded for %d elements", got, count)
	}
}

func TestRecordsThatAlwaysFailEndAsFailuresWithTheirAttempts(t *testing.T) {
	const count = 30
	for name, c := range map[string]struct {
		bad    []int
		pauses int64
	}{
		"one":              {[]int{10}, 0},
		"several in a row": {[]int{10, 11, 12, 13, 14, 15}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 1)
			var calls [count]atomic.Int32
			dependency := refusing(j, func(n int) bool { calls[n].Add(1); return slices.Contains(c.bad, n) })
			result := weir.Apply(weir.Of[int](j.S, numbersTopic(j, count)), "Call", callForNumber(&callDependency[int]{dependency}),
				weir.Retry(3, 0, 0), weir.PauseOnOutage(3, time.Millisecond, 50*time.Millisecond)).Result()
			j.ExpectAll(result.Output, slices.Delete(steps.NumberTexts(count), c.bad[0], c.bad[0]+len(c.bad)))
			failures := j.Trace(beam.ParDo(j.S, inputAndAttempts, result.Failures))
			res := j.Run()

			var want []string
			for _, n := range c.bad {
				want = append(want, fmt.Sprint(n, " ", calls[n].Load()))
			}
			if got := slices.Sorted(slices.Values(failures.Texts())); !slices.Equal(got, want) {
				t.Errorf("got the inputs and attempts %q, want %q", got, want)
			}
			if got := harness.Counters(res, "weir.runner")["pauses"]; got != c.pauses {
				t.Errorf("got %d pauses, want %d", got, c.pauses)
			}
		})
	}
}

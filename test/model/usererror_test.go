package model

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(brokenSum{}) }

// faults has the ways to fail, and what the job's error then says.
var faults = map[string]string{"error": "out of cheese", "panic": "out of cheese", "Goexit": "runtime.Goexit"}

func requireBlame(t *testing.T, text, scope string) {
	t.Helper()
	if !strings.HasPrefix(text, `weir: step "`+scope+"/") || strings.Contains(text, "Innocent") {
		t.Errorf("the error should blame %s alone:\n%v", scope, text)
	}
}

func TestAFailingDoFnEndsTheJobWithItsStepAndMessage(t *testing.T) {
	for _, method := range []string{"Setup", "StartBundle", "ProcessElement", "FinishBundle", "Teardown"} {
		for by, message := range faults {
			t.Run(method+"/"+by, func(t *testing.T) {
				harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
					before := beam.ParDo(j.S.Scope("Innocent"), negate, steps.Numbers(j.S, 8))
					beam.ParDo(j.S.Scope("Innocent too"), negate, beam.ParDo(j.S.Scope("Guilty"), &steps.Faulty{In: method, By: by}, before))
					requireBlame(t, j.Fails(message), "Guilty")
				})
			})
		}
	}
}

// With bundles of one, a stage after a Flatten runs inside the emit call of the stage before it.
func TestAFailureInALaterStageIsNotBlamedOnTheStepThatWasEmitting(t *testing.T) {
	for by, message := range faults {
		t.Run(by, func(t *testing.T) {
			harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
				j.Opts.MaxBundleSize = 1
				before := beam.ParDo(j.S.Scope("Innocent"), &steps.Faulty{}, steps.Numbers(j.S, 8))
				beam.ParDo(j.S.Scope("Guilty"), &steps.Faulty{In: "ProcessElement", By: by}, beam.Flatten(j.S, before, before))
				requireBlame(t, j.Fails(message), "Guilty")
			})
		})
	}
}

func TestAPanicIsBlamedOnTheRightOneOfStepsThatShareADoFn(t *testing.T) {
	for _, method := range []string{"Setup", "StartBundle", "ProcessElement", "FinishBundle", "Teardown"} {
		t.Run(method, func(t *testing.T) {
			j := harness.NewJob(t, 1)
			before := beam.ParDo(j.S.Scope("Innocent"), &steps.Faulty{}, steps.Numbers(j.S, 8))
			beam.ParDo(j.S.Scope("Innocent too"), &steps.Faulty{}, beam.ParDo(j.S.Scope("Guilty"), &steps.Faulty{In: method, By: "panic"}, before))
			requireBlame(t, j.Fails("out of cheese"), "Guilty")
		})
	}
}

type brokenSum struct{ By string }

func (f *brokenSum) MergeAccumulators(int, int) (int, error) {
	return 0, (&steps.Faulty{By: f.By}).FailIn("")
}

func TestAFailingCombinerEndsTheJobWithItsStepAndMessage(t *testing.T) {
	for by, message := range faults {
		t.Run(by, func(t *testing.T) {
			harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
				innocent := j.S.Scope("Innocent")
				beam.CombinePerKey(j.S.Scope("Guilty"), &brokenSum{by}, steps.Keyed(innocent, 1, beam.ParDo(innocent, &steps.Faulty{}, steps.Numbers(j.S, 8))))
				requireBlame(t, j.Fails(message), "Guilty")
			})
		})
	}
}

func TestAPanicInASplittableDoFnIsBlamedOnIt(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		explode := j.Hook(func(context.Context, any) { panic("out of cheese") })
		beam.ParDo(j.S.Scope("Guilty"), &steps.CountUp{Splits: 2, OnStart: explode}, beam.ParDo(j.S.Scope("Innocent"), &steps.Faulty{}, beam.Create(j.S, 4)))
		requireBlame(t, j.Fails("out of cheese"), "Guilty")
	})
}

func TestAFailedJobGoesOnFromItsLastCommitOnceTheFaultIsGone(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		var repaired atomic.Bool
		ints := j.Tap(steps.Numbers(j.S, 100), func(_ context.Context, n any) {
			if n == 57 && !repaired.Load() {
				panic("out of cheese")
			}
		})
		j.ExpectAll(ints, steps.NumberTexts(100))
		j.ExpectAll(beam.CombinePerKey(j.S, steps.Add, steps.Keyed(j.S, 3, ints)), steps.SumsByRemainder(100, 3))
		j.Fails("out of cheese")
		repaired.Store(true)
		j.Run()
	})
}

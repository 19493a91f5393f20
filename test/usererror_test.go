package test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { declare(faulty{}, brokenSum{}) }

// faults has the ways to fail, and what the job's error then says.
var faults = map[string]string{"error": "out of cheese", "panic": "out of cheese", "Goexit": "runtime.Goexit"}

// faulty passes ints on, but fails in the method named In, in the way named By.
type faulty struct{ In, By string }

func (f *faulty) failIn(method string) error {
	switch {
	case f.In != method:
		return nil
	case f.By == "panic":
		panic("out of cheese")
	case f.By == "Goexit":
		runtime.Goexit()
	}
	return errors.New("out of cheese")
}

func (f *faulty) Setup() error                 { return f.failIn("Setup") }
func (f *faulty) StartBundle(func(int)) error  { return f.failIn("StartBundle") }
func (f *faulty) FinishBundle(func(int)) error { return f.failIn("FinishBundle") }
func (f *faulty) Teardown() error              { return f.failIn("Teardown") }

func (f *faulty) ProcessElement(n int, emit func(int)) error {
	emit(n)
	return f.failIn("ProcessElement")
}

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
				eachParallelism(t, func(t *testing.T, j *job) {
					before := beam.ParDo(j.s.Scope("Innocent"), negate, numbers(j.s, 8))
					beam.ParDo(j.s.Scope("Innocent too"), negate, beam.ParDo(j.s.Scope("Guilty"), &faulty{method, by}, before))
					requireBlame(t, j.fails(message), "Guilty")
				})
			})
		}
	}
}

// With bundles of one, a stage after a Flatten runs inside the emit call of the stage before it.
func TestAFailureInALaterStageIsNotBlamedOnTheStepThatWasEmitting(t *testing.T) {
	for by, message := range faults {
		t.Run(by, func(t *testing.T) {
			eachParallelism(t, func(t *testing.T, j *job) {
				j.opts.MaxBundleSize = 1
				before := beam.ParDo(j.s.Scope("Innocent"), &faulty{}, numbers(j.s, 8))
				beam.ParDo(j.s.Scope("Guilty"), &faulty{"ProcessElement", by}, beam.Flatten(j.s, before, before))
				requireBlame(t, j.fails(message), "Guilty")
			})
		})
	}
}

func TestAPanicIsBlamedOnTheRightOneOfStepsThatShareADoFn(t *testing.T) {
	for _, method := range []string{"Setup", "StartBundle", "ProcessElement", "FinishBundle", "Teardown"} {
		t.Run(method, func(t *testing.T) {
			j := newJob(t, 1)
			before := beam.ParDo(j.s.Scope("Innocent"), &faulty{}, numbers(j.s, 8))
			beam.ParDo(j.s.Scope("Innocent too"), &faulty{}, beam.ParDo(j.s.Scope("Guilty"), &faulty{method, "panic"}, before))
			requireBlame(t, j.fails("out of cheese"), "Guilty")
		})
	}
}

type brokenSum struct{ By string }

func (f *brokenSum) MergeAccumulators(int, int) (int, error) {
	return 0, (&faulty{By: f.By}).failIn("")
}

func TestAFailingCombinerEndsTheJobWithItsStepAndMessage(t *testing.T) {
	for by, message := range faults {
		t.Run(by, func(t *testing.T) {
			eachParallelism(t, func(t *testing.T, j *job) {
				innocent := j.s.Scope("Innocent")
				beam.CombinePerKey(j.s.Scope("Guilty"), &brokenSum{by}, keyed(innocent, 1, beam.ParDo(innocent, &faulty{}, numbers(j.s, 8))))
				requireBlame(t, j.fails(message), "Guilty")
			})
		})
	}
}

func TestAPanicInASplittableDoFnIsBlamedOnIt(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		explode := j.hook(func(context.Context, any) { panic("out of cheese") })
		beam.ParDo(j.s.Scope("Guilty"), &countUp{Splits: 2, OnStart: explode}, beam.ParDo(j.s.Scope("Innocent"), &faulty{}, beam.Create(j.s, 4)))
		requireBlame(t, j.fails("out of cheese"), "Guilty")
	})
}

func TestAFailedJobGoesOnFromItsLastCommitOnceTheFaultIsGone(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		var repaired atomic.Bool
		ints := j.tap(numbers(j.s, 100), func(_ context.Context, n any) {
			if n == 57 && !repaired.Load() {
				panic("out of cheese")
			}
		})
		j.expectAll(ints, numberTexts(100))
		j.expectAll(beam.CombinePerKey(j.s, add, keyed(j.s, 3, ints)), sumsByRemainder(100, 3))
		j.fails("out of cheese")
		repaired.Store(true)
		j.run()
	})
}

package gosdk_test

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/gosdk"
	"github.com/weirstream/weir/internal/plan"
)

func init() { declare(&faulty{}, &faultySum{}) }

const complaint = "out of paper"

// faulty passes numbers on, but fails in the method In, by an "error", a "panic" or "Goexit".
type faulty struct{ In, By string }

func (f *faulty) failIn(method string) error {
	if f.In != method {
		return nil
	}
	switch f.By {
	case "panic":
		panic(complaint)
	case "Goexit":
		runtime.Goexit()
	}
	return errors.New(complaint)
}

func (f *faulty) Setup() error                          { return f.failIn("Setup") }
func (f *faulty) StartBundle() error                    { return f.failIn("StartBundle") }
func (f *faulty) ProcessElement(n int64) (int64, error) { return n, f.failIn("ProcessElement") }
func (f *faulty) FinishBundle() error                   { return f.failIn("FinishBundle") }
func (f *faulty) Teardown() error                       { return f.failIn("Teardown") }

type faultySum struct{ By string }

func (f *faultySum) MergeAccumulators(int64, int64) (int64, error) {
	return 0, (&faulty{By: f.By}).failIn("")
}

// amongInnocents returns a stage with fn in the scope Guilty, between two steps of the same type that do not fail.
func amongInnocents(t *testing.T, fn *faulty) *plan.Stage {
	t.Helper()
	return stageUnder(t, planOf(t, func(s beam.Scope) {
		before := beam.ParDo(s.Scope("Before"), &faulty{}, input(s, numbers))
		beam.ParDo(s.Scope("After"), &faulty{}, beam.ParDo(s.Scope("Guilty"), fn, before))
	}), "Guilty")
}

// failureOf runs a bundle and closes the processor, each on a goroutine that user code may end.
func failureOf(t *testing.T, p bundle.Processor, b *bundle.Bundle) *bundle.Error {
	t.Helper()
	var err error
	try := func(call func() error) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			err = cmp.Or(err, call())
		}()
		<-done
	}
	try(func() error { _, err := p.Process(t.Context(), b); return err })
	for range 2 { // If Teardown ends the goroutine, the next Close reports that.
		try(func() error { return p.Close(t.Context()) })
	}
	failure, ok := errors.AsType[*bundle.Error](err)
	if !ok {
		t.Fatalf("want a failure of user code, got %v", err)
	}
	return failure
}

// firstLines has the ways to fail, and how the error's message then starts.
var firstLines = map[string]string{"error": complaint, "panic": "panic: " + complaint, "Goexit": "it called runtime.Goexit, as testing.T.Fatal does"}

func wantFailure(t *testing.T, got *bundle.Error, scope, by string) {
	t.Helper()
	first, stack, _ := strings.Cut(got.Message, "\n")
	if !strings.HasPrefix(got.Step, scope+"/") || !strings.HasSuffix(first, firstLines[by]) {
		t.Errorf("want a step under %s and %q, got %v", scope, firstLines[by], got)
	}
	if by != "error" && !strings.Contains(stack, "(*faulty).failIn") || strings.Contains(stack, "internal/gosdk.") {
		t.Errorf("the stack should have the user's frames, and none of the runner's:\n%s", stack)
	}
}

func TestAFailureNamesItsStepAmongOthersWithTheSameDoFn(t *testing.T) {
	for _, method := range []string{"Setup", "StartBundle", "ProcessElement", "FinishBundle", "Teardown"} {
		for by := range firstLines {
			t.Run(method+"/"+by, func(t *testing.T) {
				p := open(t, amongInnocents(t, &faulty{method, by}))
				wantFailure(t, failureOf(t, p, bundleOf(at(0, number(1)))), "Guilty", by)
			})
		}
	}
}

func TestALiftedCombinersFailureIsNotBlamedOnTheStepBeforeIt(t *testing.T) {
	for by := range firstLines {
		t.Run(by, func(t *testing.T) {
			planned := planOf(t, func(s beam.Scope) {
				beam.CombinePerKey(s.Scope("Guilty"), &faultySum{by}, beam.ParDo(s.Scope("Before"), samePair, input(s, pairs)))
			})
			pair := at(0, text("a"), number(1))
			wantFailure(t, failureOf(t, open(t, stageUnder(t, planned, "Before")), bundleOf(pair, pair)), "Guilty", by)
		})
	}
}

func TestTheRunnersOwnErrorIsNotBlamedOnUserCode(t *testing.T) {
	full := errors.New("the disk is full")
	t.Run("output", func(t *testing.T) {
		b := bundleOf(at(0, number(1)))
		b.Output = func(int, []byte) error { return full }
		if _, err := openDoFn(t, numbers, twice).Process(t.Context(), b); !errors.Is(err, full) {
			t.Errorf("got %v", err)
		}
	})
	for name, fn := range map[string]any{"value state": newValueSum(), "bag state": newBagSum()} {
		t.Run(name, func(t *testing.T) {
			b, cells := bundleOf(at(0, text("a"), number(1))), newCells()
			b.Cells, cells.err = cells, full
			if _, err := openDoFn(t, pairs, fn).Process(t.Context(), b); !errors.Is(err, full) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestACancelledBundleIsNoSuccess(t *testing.T) {
	revoked := errors.New("the slot is revoked")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	outputs := 0
	b := bundleOf(at(0, number(1)), at(0, number(2)))
	b.Output = func(int, []byte) error {
		outputs++
		cancel(revoked)
		return nil
	}
	if _, err := openDoFn(t, numbers, double).Process(ctx, b); !errors.Is(err, revoked) || outputs != 1 {
		t.Errorf("got %v after %d outputs", err, outputs)
	}
}

func TestABundleThatIsNotWhatItClaimsFails(t *testing.T) {
	whole := at(0, text("key"), number(300))
	for n := 1; n < len(whole); n++ {
		_, err := openDoFn(t, pairs, samePair).Process(t.Context(), bundleOf(whole[:n]))
		wantError(t, err, "decoding an element")
	}
	b := bundleOf(whole)
	b.Count = 2
	_, err := openDoFn(t, pairs, samePair).Process(t.Context(), b)
	wantError(t, err, "processed 1 of the bundle's 2 elements")
}

func TestTeardownDoesNotRunWithoutSetup(t *testing.T) {
	must(t, open(t, amongInnocents(t, &faulty{"Teardown", "error"})).Close(t.Context()))
}

type unregistered struct{}

func (*unregistered) ProcessElement(int64) {}

func TestAnUnregisteredDoFnIsRefusedWhenPlanning(t *testing.T) {
	_, err := gosdk.Plan(t.Context(), pipelineOf(func(s beam.Scope) { beam.ParDo0(s, &unregistered{}, input(s, numbers)) }))
	wantError(t, err, "*gosdk_test.unregistered must be registered")
}

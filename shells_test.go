package weir_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/funcx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir"
)

// These tests call a step's DoFn as Beam does, for what no runner can be made to do.

// summer hides whatever goes wrong in its side input.
type summer struct{ Numbers weir.SideIter[int] }

func (s *summer) Process(_ context.Context, sum int, emit func(int)) error {
	defer func() { _ = recover() }()
	for n := range s.Numbers.All() {
		sum += n
	}
	emit(sum)
	return nil
}

func (*summer) Teardown() error { return errors.New("still open") }

var (
	hostedSum  = weir.StructFn[*summer]()
	adaptedSum = weir.AdaptFn[int, int](func(sum int, next func(*int) bool) int {
		for n := 0; next(&n); {
			sum += n
		}
		return sum
	})
)

// setUp returns the DoFn of the job's step of this name, after its Setup.
func setUp(j job, step string) *graph.DoFn {
	j.t.Helper()
	edges, _, err := j.pipeline.Build()
	must(j.t, err)
	i := slices.IndexFunc(edges, func(edge *graph.MultiEdge) bool { return edge.Scope().Label == step })
	if i < 0 {
		j.t.Fatalf("the job has no step %q", step)
	}
	if err := callMethod(j.t, edges[i].DoFn.SetupFn()); err != "<nil>" {
		j.t.Fatal(err)
	}
	return edges[i].DoFn
}

// callMethod returns the error of a DoFn's method as text.
func callMethod(t *testing.T, method *funcx.Fn, args ...any) string {
	return fmt.Sprint(method.Fn.Call(append([]any{t.Context()}, args...))[0])
}

// sums returns the DoFns of a struct step and an adapted one, which are both named Sum.
func sums(t *testing.T) (structStep, adapted *graph.DoFn) {
	j := newJob(t)
	weir.Apply(start(j, 1), "Sum", hostedSum(&summer{weir.SideIter[int]{From: beam.Create(j.root, 1)}}))
	structStep = setUp(j, "Sum")

	j = newJob(t)
	weir.Apply(start(j, 1), "Sum", adaptedSum.WithSideInputs(beam.Create(j.root, 1)))
	return structStep, setUp(j, "Sum")
}

func TestBrokenSideInputFailsTheBundleAndBlamesNoElement(t *testing.T) {
	broken := func() func(*int) bool { return func(*int) bool { panic("broken stream") } }
	emit := func(beam.EventTime, beam.U) { t.Error("gave an output") }
	fail := func(f weir.Failure) { t.Errorf("gave the failure %+v", f) }

	structStep, adapted := sums(t)
	for _, got := range []string{
		callMethod(t, structStep.ProcessElementFn(), beam.PaneInfo{}, window.GlobalWindow{}, beam.EventTime(0), 1, broken, emit, fail),
		callMethod(t, adapted.ProcessElementFn(), beam.PaneInfo{}, beam.EventTime(0), 1, broken, emit, fail),
	} {
		if want := `weir: step "Sum": reading a side input: broken stream`; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTeardownErrorNamesTheStep(t *testing.T) {
	structStep, _ := sums(t)
	if got, want := callMethod(t, structStep.TeardownFn()), `weir: step "Sum": Teardown: still open`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSuccessAllocatesNothing(t *testing.T) {
	j := newJob(t)
	c := start(j, "a").WithOrigin(verbatim)
	for _, name := range []string{"Before", "Keep", "After"} {
		c = weir.Apply(c, name, acceptText)
	}
	process := setUp(j, "Keep").ProcessElementFn().Fn.(reflectx.Func6x1)

	const runs = 100
	var element beam.T = strings.Repeat("x", 3)
	pairs := 0
	unwanted := func(beam.U) { t.Error("emitted to an output that has no consumer") }
	fail := func(f weir.Failure) { t.Errorf("failed: %+v", f) }
	emitPair := func(beam.X, beam.U) { pairs++ }

	allocations := testing.AllocsPerRun(runs, func() {
		if err := process.Call6x1(t.Context(), element, element, unwanted, fail, emitPair); err != nil {
			t.Error(err)
		}
	})
	if allocations != 0 || pairs < runs {
		t.Errorf("got %v allocations an element and %d outputs, want none and at least %d", allocations, pairs, runs)
	}
}

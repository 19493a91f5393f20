package gosdk_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

func init() {
	declare(samePair, later, describe, byParity, counted, sumGroup, plusSide, acknowledge, &countUp{})
}

func samePair(key string, n int64) (string, int64) { return key, n }

func later(t beam.EventTime, n int64) (beam.EventTime, int64) { return t + beam.EventTime(n), n }

func describe(pane beam.PaneInfo, t beam.EventTime, _ int64, emit func(int64)) {
	emit(pane.Index)
	emit(int64(t))
}

func TestADoFnGetsAndPassesOnEachElementsMetadata(t *testing.T) {
	late := window.Pane{Timing: window.Late, Index: 3, NonSpeculativeIndex: 2}
	for name, c := range map[string]struct {
		typed, fn any
		in, want  [][]byte
	}{
		"a result": {numbers, double,
			[][]byte{at(5, number(1)), inPane(6, late, number(-2))},
			[][]byte{at(5, number(2)), inPane(6, late, number(-4))}},
		"a pair": {pairs, samePair,
			[][]byte{at(5, text("k"), number(1)), at(5, text(""), number(0))},
			[][]byte{at(5, text("k"), number(1)), at(5, text(""), number(0))}},
		"a new time": {numbers, later,
			[][]byte{at(5, number(10)), at(5, number(20))},
			[][]byte{at(15, number(10)), at(25, number(20))}},
		"an emitter": {numbers, describe,
			[][]byte{at(5, number(0)), inPane(5, late, number(0)), inPane(6, late, number(0))},
			[][]byte{at(5, number(0)), at(5, number(5)), inPane(5, late, number(3)), inPane(5, late, number(5)), inPane(6, late, number(3)), inPane(6, late, number(6))}},
	} {
		t.Run(name, func(t *testing.T) {
			p := openDoFn(t, c.typed, c.fn)
			for range 2 {
				out, _ := process(t, p, bundleOf(c.in...))
				wantElements(t, out, c.want...)
			}
		})
	}
}

func byParity(n int64, even, odd func(int64)) {
	if n%2 == 0 {
		even(n)
	} else {
		odd(n)
	}
}

func TestEachOutputGetsItsOwnElements(t *testing.T) {
	planned := planOf(t, func(s beam.Scope) {
		even, odd := beam.ParDo2(s.Scope("Tested"), byParity, input(s, numbers))
		output(s.Scope("First"), odd)
		output(s.Scope("Second"), even)
	})
	var outputs [2][][]byte
	b := bundleOf(at(0, number(1)), at(0, number(2)), at(0, number(3)))
	b.Output = func(i int, elem []byte) error {
		outputs[i] = append(outputs[i], slices.Clone(elem))
		return nil
	}
	_, err := open(t, stageUnder(t, planned, "Tested")).Process(t.Context(), b)
	must(t, err)
	wantElements(t, outputs[0], at(0, number(1)), at(0, number(3)))
	wantElements(t, outputs[1], at(0, number(2)))
}

func counted(ctx context.Context, n int64) int64 {
	beam.NewCounter("test", "sum").Inc(ctx, n)
	return n
}

func TestABundleReportsOnlyItsOwnMetricsAndCounts(t *testing.T) {
	stage := stageUnder(t, planOf(t, func(s beam.Scope) {
		beam.ParDo(s.Scope("Tested"), counted, beam.ParDo(s, twice, input(s, numbers)))
	}), "Tested")
	p := open(t, stage)
	for _, n := range []int64{3, 4} {
		_, result := process(t, p, bundleOf(at(0, number(n))))
		want := metric.Set{}
		want.Add(metric.Key{Kind: metric.Counter, Step: stepUnder(stage, "Tested"), Namespace: "test", Name: "sum"}, metric.Value{Sum: 2 * n})
		if diff := cmp.Diff(want, result.Metrics); diff != "" {
			t.Errorf("metrics (-want +got):\n%s", diff)
		}
		if counts := slices.Collect(maps.Values(result.Elements)); !slices.Equal(counts, []int64{2}) {
			t.Errorf("the counts of elements between the steps are %v, want one of 2", result.Elements)
		}
	}
}

// paged serves the same pages for every group and side input.
type paged struct {
	bundle.State
	pages [][]byte
}

func (p paged) Iterable([]byte) (bundle.Pages, error) { return pagesOf(p.pages...), nil }

func (p paged) Side(string, []byte, []byte) (bundle.Pages, error) { return pagesOf(p.pages...), nil }

// oneTwoThree has an empty page in the middle, which is not the end.
var oneTwoThree = paged{pages: [][]byte{slices.Concat(number(1), number(2)), {}, number(3)}}

func sumOf(next func(*int64) bool) (sum int64) {
	for n := int64(0); next(&n); {
		sum += n
	}
	return sum
}

func sumGroup(_ string, values func(*int64) bool) int64 { return sumOf(values) }

func TestAGroupIsReadFromTheBundleOrFromTheStore(t *testing.T) {
	p := openSteps(t, pairs, func(s beam.Scope, in beam.PCollection) beam.PCollection {
		return beam.ParDo(s, sumGroup, beam.GroupByKey(s, in))
	})
	b := bundleOf(
		at(0, text("inline"), element.AppendCount(nil, 2), number(10), number(20)),
		at(0, text("stored"), element.AppendToken(nil, []byte("token"))),
		at(0, text("empty"), element.AppendCount(nil, 0)))
	b.State = oneTwoThree
	out, _ := process(t, p, b)
	wantElements(t, out, at(0, number(30)), at(0, number(6)), at(0, number(0)))
}

func plusSide(n int64, side func(*int64) bool) int64 { return n + sumOf(side) }

func TestASideInputIsReadWholeByEachElementAndAnewByEachBundle(t *testing.T) {
	p := openSteps(t, numbers, func(s beam.Scope, in beam.PCollection) beam.PCollection {
		return beam.ParDo(s, plusSide, in, beam.SideInput{Input: in})
	})
	b := bundleOf(at(0, number(10)), at(0, number(20)), at(0, number(30)))
	b.State = oneTwoThree
	out, _ := process(t, p, b)
	wantElements(t, out, at(0, number(16)), at(0, number(26)), at(0, number(36)))
	b.State = paged{pages: [][]byte{number(1)}}
	out, _ = process(t, p, b)
	wantElements(t, out, at(0, number(11)), at(0, number(21)), at(0, number(31)))
}

var acknowledged []int64

func acknowledge(f beam.BundleFinalization, n int64) int64 {
	f.RegisterCallback(time.Hour, func() error {
		acknowledged = append(acknowledged, n)
		return nil
	})
	return n
}

func TestEachBundleHasItsOwnFinalizer(t *testing.T) {
	acknowledged = nil
	p := openDoFn(t, numbers, acknowledge)
	_, first := process(t, p, bundleOf(at(0, number(1))))
	_, second := process(t, p, bundleOf(at(0, number(2))))
	must(t, first.Finalize())
	if !slices.Equal(acknowledged, []int64{1}) {
		t.Errorf("the first bundle's finalizer acknowledged %v", acknowledged)
	}
	must(t, second.Finalize())
	if !slices.Equal(acknowledged, []int64{1, 2}) {
		t.Errorf("both finalizers acknowledged %v", acknowledged)
	}
}

// countUp emits the numbers below its element.
type countUp struct{}

func (*countUp) CreateInitialRestriction(n int64) offsetrange.Restriction {
	return offsetrange.Restriction{End: n}
}

func (*countUp) SplitRestriction(_ int64, r offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{r}
}

func (*countUp) RestrictionSize(_ int64, r offsetrange.Restriction) float64 { return r.Size() }

func (*countUp) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

func (*countUp) ProcessElement(rt *sdf.LockRTracker, _ int64, emit func(int64)) {
	for i := rt.GetRestriction().(offsetrange.Restriction).Start; rt.TryClaim(i); i++ {
		emit(i)
	}
}

func bodiesOf(t *testing.T, elements [][]byte) (bodies [][]byte) {
	t.Helper()
	for _, elem := range elements {
		var parsed element.Windowed
		must(t, element.GlobalWindows.Parse(elem, &parsed))
		bodies = append(bodies, parsed.Body)
	}
	return bodies
}

func TestASplittableDoFnStopsWhenItHasDoneEnoughAndGoesOnFromItsResidual(t *testing.T) {
	planned := planOf(t, func(s beam.Scope) {
		output(s, beam.ParDo(s.Scope("Tested"), &countUp{}, beam.ParDo(s.Scope("Before"), double, input(s, numbers))))
	})
	restrictions, _ := process(t, open(t, stageUnder(t, planned, "Before")), bundleOf(at(0, number(2))))
	p := open(t, stageUnder(t, planned, "Tested"))

	outputs := 0
	b := bundleOf(restrictions...)
	b.Enough = func() bool { outputs++; return outputs == 2 }
	out, result := process(t, p, b)
	wantElements(t, bodiesOf(t, out), number(0), number(1))
	if !result.Interrupted || len(result.Residuals) != 1 {
		t.Fatalf("want an interruption with one residual, got %+v", result)
	}
	out, result = process(t, p, bundleOf(result.Residuals[0].Element))
	wantElements(t, bodiesOf(t, out), number(2), number(3))
	if result.Interrupted || len(result.Residuals) != 0 {
		t.Errorf("want no work left, got %+v", result)
	}
}

func TestACombinersResultKeepsThePaneOfItsGroup(t *testing.T) {
	planned := planOf(t, func(s beam.Scope) { output(s, beam.CombinePerKey(s.Scope("Tested"), add, input(s, pairs))) })
	late := window.Pane{Timing: window.Late, Index: 3, NonSpeculativeIndex: 2}
	group := inPane(7, late, text("a"), element.AppendCount(nil, 2), number(1), number(2))
	stages := map[string]*plan.Stage{"merging and extracting": stageUnder(t, planned, "Tested")}
	for _, op := range planned.Ops {
		if grouping, ok := op.Spec.(*plan.GroupByKey); ok {
			stages["compacting"] = grouping.Merge
		}
	}
	for _, name := range []string{"merging and extracting", "compacting"} {
		t.Run(name, func(t *testing.T) {
			out, _ := process(t, open(t, stages[name]), bundleOf(group))
			wantElements(t, out, inPane(7, late, text("a"), number(3)))
		})
	}
}

package harness

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/google/go-cmp/cmp"
)

// Elements reach a test as counters, one for each distinct text. Counters are
// committed with the data, so what a test sees is what the job committed, over
// all its processes, restarts and aborted epochs. The comparison happens outside
// the pipeline, where a step that never ran shows as missing elements.

type expectation struct {
	id, declaredAt string
	want           []string
	checked        bool
}

// Expect requires that the collection has exactly these elements, in any order.
// A pair is written "k: v", a group "k: [v v]" with its values sorted as text,
// and a group of a CoGroupByKey of two inputs "k: [v v] [w]".
func (j *Job) Expect(col beam.PCollection, first string, rest ...string) {
	j.CountElements(col, ElementCounter{ID: j.addExpectation(append([]string{first}, rest...))})
}

// ExpectAll is Expect for a computed list, which must not be empty.
func (j *Job) ExpectAll(col beam.PCollection, want []string) {
	j.CountElements(col, ElementCounter{ID: j.addExpectation(want)})
}

// ExpectTimed is Expect with each element followed by its time and window, in seconds: "v @1.5 [0,10)".
func (j *Job) ExpectTimed(col beam.PCollection, want ...string) {
	j.CountElements(col, ElementCounter{ID: j.addExpectation(want), Timed: true})
}

// ExpectEmpty requires that the collection, which is of plain values, is complete and has no elements.
func (j *Job) ExpectEmpty(col beam.PCollection) {
	id := j.addExpectation([]string{"0 elements"})
	s := j.S.Scope(id)
	beam.ParDo0(s, &countSide{ElementCounter{ID: id}}, beam.Impulse(s), beam.SideInput{Input: beam.WindowInto(s, window.NewGlobalWindows(), col)})
}

func (j *Job) addExpectation(want []string) (id string) {
	_, file, line, _ := runtime.Caller(2)
	e := &expectation{id: "expect" + strconv.Itoa(len(j.expectations)), declaredAt: fmt.Sprintf("%s:%d", filepath.Base(file), line), want: want}
	if len(want) == 0 {
		j.T.Fatalf("%s: an expectation of nothing would pass without running; use ExpectEmpty", e.declaredAt)
	}
	j.expectations = append(j.expectations, e)
	return e.id
}

// Check compares a finished job's result with the expectations.
func (j *Job) Check(res beam.PipelineResult) {
	j.T.Helper()
	for _, e := range j.expectations {
		want := map[string]int64{}
		for _, text := range e.want {
			want[text]++
		}
		if diff := cmp.Diff(want, Counters(res, e.id)); diff != "" {
			j.T.Errorf("%s: elements and their counts (-want +got):\n%.2000s", e.declaredAt, diff)
		}
		e.checked = true
	}
}

func (j *Job) requireAllChecked() {
	for _, e := range j.expectations {
		if !e.checked && !j.T.Failed() {
			j.T.Errorf("%s: the expectation was never checked", e.declaredAt)
		}
	}
}

// Counters returns the committed counters of a namespace by name, added up over steps.
func Counters(res beam.PipelineResult, namespace string) map[string]int64 {
	found := map[string]int64{}
	for _, c := range res.Metrics().AllMetrics().Counters() {
		if c.Namespace() == namespace {
			found[c.Name()] += c.Committed
		}
	}
	return found
}

// RequireDrops compares the runner's own counts of what the model dropped.
func (j *Job) RequireDrops(res beam.PipelineResult, late, closed int64) {
	j.T.Helper()
	got := Counters(res, "weir.runner")
	if got["dropped_late"] != late || got["dropped_closed"] != closed {
		j.T.Errorf("the runner's counters are %v, want %d dropped_late and %d dropped_closed", got, late, closed)
	}
}

// RequireFinalized requires that the committed attempts of steps.Acknowledge at n
// elements, and no others, were finalized once each.
func RequireFinalized(t *testing.T, res beam.PipelineResult, n int, finalized *Trace) {
	t.Helper()
	committed := slices.Sorted(maps.Keys(Counters(res, "receipts")))
	if len(committed) != n {
		t.Errorf("%d attempts were committed, want %d", len(committed), n)
	}
	if diff := cmp.Diff(committed, slices.Sorted(slices.Values(finalized.Texts()))); diff != "" {
		t.Errorf("receipts (-committed +finalized):\n%.1000s", diff)
	}
}

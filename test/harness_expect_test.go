package test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/google/go-cmp/cmp"
)

// Elements reach a test as counters, one for each distinct text. Counters are
// committed with the data, so what a test sees is what the job committed, over
// all its processes, restarts and aborted epochs. The comparison happens outside
// the pipeline, where a step that never ran shows as missing elements.

func init() {
	declare(seeValue{}, seePair{}, seeGroup{}, seeCoGroup{}, countSide{})
}

type expectation struct {
	id, declaredAt string
	want           []string
	checked        bool
}

// expect requires that the collection has exactly these elements, in any order.
// A pair is written "k: v", a group "k: [v v]" with its values sorted as text,
// and a group of a CoGroupByKey of two inputs "k: [v v] [w]".
func (j *job) expect(col beam.PCollection, first string, rest ...string) {
	j.watch(col, Witness{ID: j.addExpectation(append([]string{first}, rest...))})
}

// expectAll is expect for a computed list, which must not be empty.
func (j *job) expectAll(col beam.PCollection, want []string) {
	j.watch(col, Witness{ID: j.addExpectation(want)})
}

// expectTimed is expect with each element followed by its time and window, in seconds: "v @1.5 [0,10)".
func (j *job) expectTimed(col beam.PCollection, want ...string) {
	j.watch(col, Witness{ID: j.addExpectation(want), Timed: true})
}

// expectEmpty requires that the collection, which is of plain values, is complete and has no elements.
func (j *job) expectEmpty(col beam.PCollection) {
	id := j.addExpectation([]string{"0 elements"})
	s := j.s.Scope(id)
	beam.ParDo0(s, &countSide{Witness{ID: id}}, beam.Impulse(s), beam.SideInput{Input: beam.WindowInto(s, window.NewGlobalWindows(), col)})
}

func (j *job) addExpectation(want []string) (id string) {
	_, file, line, _ := runtime.Caller(2)
	e := &expectation{id: "expect" + strconv.Itoa(len(j.expectations)), declaredAt: fmt.Sprintf("%s:%d", filepath.Base(file), line), want: want}
	if len(want) == 0 {
		j.t.Fatalf("%s: an expectation of nothing would pass without running; use expectEmpty", e.declaredAt)
	}
	j.expectations = append(j.expectations, e)
	return e.id
}

func (j *job) watch(col beam.PCollection, w Witness) {
	var fn any = &seeValue{w}
	switch t := col.Type(); {
	case typex.IsKV(t):
		fn = &seePair{w}
	case typex.IsCoGBK(t) && len(t.Components()) == 2:
		fn = &seeGroup{w}
	case typex.IsCoGBK(t):
		fn = &seeCoGroup{w}
	}
	beam.ParDo0(j.s.Scope(w.ID), fn, col)
}

// check compares a finished job's result with the expectations.
func (j *job) check(res beam.PipelineResult) {
	j.t.Helper()
	for _, e := range j.expectations {
		want := map[string]int64{}
		for _, text := range e.want {
			want[text]++
		}
		if diff := cmp.Diff(want, counters(res, e.id)); diff != "" {
			j.t.Errorf("%s: elements and their counts (-want +got):\n%.2000s", e.declaredAt, diff)
		}
		e.checked = true
	}
}

func (j *job) requireAllChecked() {
	for _, e := range j.expectations {
		if !e.checked && !j.t.Failed() {
			j.t.Errorf("%s: the expectation was never checked", e.declaredAt)
		}
	}
}

// counters returns the committed counters of a namespace by name, added up over steps.
func counters(res beam.PipelineResult, namespace string) map[string]int64 {
	found := map[string]int64{}
	for _, c := range res.Metrics().AllMetrics().Counters() {
		if c.Namespace() == namespace {
			found[c.Name()] += c.Committed
		}
	}
	return found
}

// Witness is the part that the DoFns of expectations share. Beam serialises only exported fields.
type Witness struct {
	ID    string
	Timed bool
}

func (w Witness) saw(ctx context.Context, win beam.Window, at beam.EventTime, text string) {
	if w.Timed {
		text += " @" + seconds(at)
		if interval, ok := win.(window.IntervalWindow); ok {
			text += " [" + seconds(interval.Start) + "," + seconds(interval.End) + ")"
		}
	}
	beam.NewCounter(w.ID, text).Inc(ctx, 1)
}

func seconds(t beam.EventTime) string { return strconv.FormatFloat(float64(t)/1000, 'f', -1, 64) }

func sortedText[T any](next func(*T) bool) string {
	var texts []string
	for v := new(T); next(v); {
		texts = append(texts, fmt.Sprint(*v))
	}
	slices.Sort(texts)
	return "[" + strings.Join(texts, " ") + "]"
}

type seeValue struct{ Witness }

func (f *seeValue) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, v beam.T) {
	f.saw(ctx, w, at, fmt.Sprint(v))
}

type seePair struct{ Witness }

func (f *seePair) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, k beam.X, v beam.Y) {
	f.saw(ctx, w, at, fmt.Sprintf("%v: %v", k, v))
}

type seeGroup struct{ Witness }

func (f *seeGroup) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, k beam.X, values func(*beam.Y) bool) {
	f.saw(ctx, w, at, fmt.Sprintf("%v: %s", k, sortedText(values)))
}

type seeCoGroup struct{ Witness }

func (f *seeCoGroup) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, k beam.X, left func(*beam.Y) bool, right func(*beam.Z) bool) {
	f.saw(ctx, w, at, fmt.Sprintf("%v: %s %s", k, sortedText(left), sortedText(right)))
}

type countSide struct{ Witness }

func (f *countSide) ProcessElement(ctx context.Context, _ []byte, side func(*beam.T) bool) {
	n := 0
	for v := new(beam.T); side(v); {
		n++
	}
	beam.NewCounter(f.ID, fmt.Sprintf("%d elements", n)).Inc(ctx, 1)
}

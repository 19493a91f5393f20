package test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"
	"github.com/google/go-cmp/cmp"
)

func init() { declare(valuesOfKey{}, describeGroup, describeSum) }

// cue is one event of a TestStream. Event times are in seconds.
type cue func(*teststream.Config) error

// arrive adds the values of a key, all in one event.
func arrive(at float64, key string, values ...int) cue {
	return func(c *teststream.Config) error {
		var all []event
		for _, v := range values {
			all = append(all, event{key, v, at})
		}
		return c.AddElementList(inMillis(at), all)
	}
}

func watermarkTo(at float64) cue {
	return func(c *teststream.Config) error { return c.AdvanceWatermark(inMillis(at)) }
}

// elapse advances the processing time.
func elapse(d time.Duration) cue {
	return func(c *teststream.Config) error {
		c.AdvanceProcessingTime(d.Milliseconds())
		return nil
	}
}

func inMillis(seconds float64) int64 { return int64(seconds * 1000) }

// play is a KV<string,int> from a TestStream, which ends after the last cue.
func (j *job) play(cues ...cue) beam.PCollection {
	return beam.ParDo(j.s, emitEvent, j.testStream(cues...))
}

func (j *job) testStream(cues ...cue) beam.PCollection {
	j.t.Helper()
	config := teststream.NewConfig()
	for _, c := range cues {
		if err := c(&config); err != nil {
			j.t.Fatal(err)
		}
	}
	return teststream.Create(j.s, config)
}

// valuesOf is the values of one key, so that one TestStream can feed several branches.
func (j *job) valuesOf(key string, pairs beam.PCollection) beam.PCollection {
	return beam.ParDo(j.s, &valuesOfKey{key}, pairs)
}

type valuesOfKey struct{ Key string }

func (f *valuesOfKey) ProcessElement(key string, v int, emit func(int)) {
	if key == f.Key {
		emit(v)
	}
}

// panes groups a KV<string,int>, and describes each pane: "k [0,10) [1 2] late 2/1 last".
// The numbers are the pane's index and, unless it is early, its index among those that are not.
func panes(s beam.Scope, pairs beam.PCollection) beam.PCollection {
	return beam.ParDo(s, describeGroup, beam.GroupByKey(s, pairs))
}

// summedPanes is panes with a Combine, so with a sum in the place of the list.
func summedPanes(s beam.Scope, pairs beam.PCollection) beam.PCollection {
	return beam.ParDo(s, describeSum, beam.CombinePerKey(s, add, pairs))
}

func describeGroup(pane beam.PaneInfo, w beam.Window, key string, values func(*int) bool) string {
	return key + windowText(w) + " " + sortedText(values) + paneText(pane)
}

func describeSum(pane beam.PaneInfo, w beam.Window, key string, sum int) string {
	return fmt.Sprint(key, windowText(w), " ", sum, paneText(pane))
}

func windowText(w beam.Window) string {
	if interval, ok := w.(window.IntervalWindow); ok {
		return " [" + seconds(interval.Start) + "," + seconds(interval.End) + ")"
	}
	return ""
}

func paneText(pane beam.PaneInfo) string {
	timings := map[typex.PaneTiming]string{typex.PaneEarly: "early", typex.PaneOnTime: "on-time", typex.PaneLate: "late", typex.PaneUnknown: "unknown"}
	text := fmt.Sprintf(" %s %d", timings[pane.Timing], pane.Index)
	if pane.Timing != typex.PaneEarly {
		text += fmt.Sprintf("/%d", pane.NonSpeculativeIndex)
	}
	if pane.IsFirst != (pane.Index == 0) {
		text += fmt.Sprintf(" first=%t", pane.IsFirst)
	}
	if pane.IsLast {
		text += " last"
	}
	return text
}

// requireDrops compares the runner's own counts of what the model dropped.
func (j *job) requireDrops(res beam.PipelineResult, late, closed int64) {
	j.t.Helper()
	got := counters(res, "weir.runner")
	if got["dropped_late"] != late || got["dropped_closed"] != closed {
		j.t.Errorf("the runner's counters are %v, want %d dropped_late and %d dropped_closed", got, late, closed)
	}
}

// trace is the values of some collections in the order in which they appeared,
// committed or not. A TestStream settles between events, which makes that order certain.
type trace struct {
	j    *job
	mu   sync.Mutex
	seen []string
}

func (j *job) trace(cols ...beam.PCollection) *trace {
	tr := &trace{j: j}
	for _, col := range cols {
		j.tap(col, tr.record)
	}
	return tr
}

func (tr *trace) record(_ context.Context, v any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.seen = append(tr.seen, fmt.Sprint(v))
}

func (tr *trace) texts() []string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.seen)
}

func (tr *trace) await(text string) {
	tr.j.t.Helper()
	eventually(tr.j.t, text, func() bool { return slices.Contains(tr.texts(), text) })
}

func (tr *trace) require(want ...string) {
	tr.j.t.Helper()
	if diff := cmp.Diff(want, tr.texts()); diff != "" {
		tr.j.t.Errorf("elements in order (-want +got):\n%.2000s", diff)
	}
}

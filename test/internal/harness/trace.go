package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/steps"
)

// Hook lets a DoFn call f until the test ends.
func (j *Job) Hook(f func(ctx context.Context, v any)) steps.Hook {
	return steps.NewHook(j.T, f)
}

// Tap passes plain values on, and shows each to f first.
func (j *Job) Tap(col beam.PCollection, f func(ctx context.Context, v any)) beam.PCollection {
	return steps.Tap(j.S, col, j.Hook(f))
}

// Trace is the values of some collections in the order in which they appeared,
// committed or not. A TestStream settles between events, which makes that order certain.
type Trace struct {
	t    *testing.T
	mu   sync.Mutex
	seen []string
}

// Record appends a value. It can serve as a hook.
func (tr *Trace) Record(_ context.Context, v any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.seen = append(tr.seen, fmt.Sprint(v))
}

// Texts returns the values so far.
func (tr *Trace) Texts() []string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.seen)
}

// Await waits until a value has appeared.
func (tr *Trace) Await(text string) {
	tr.t.Helper()
	Eventually(tr.t, text, func() bool { return slices.Contains(tr.Texts(), text) })
}

// Trace starts a trace of the collections.
func (j *Job) Trace(cols ...beam.PCollection) *Trace {
	tr := &Trace{t: j.T}
	for _, col := range cols {
		j.Tap(col, tr.Record)
	}
	return tr
}

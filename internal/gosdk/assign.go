package gosdk

import (
	"context"
	"math"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

// assigner stands before the SDK's WindowInto, which makes new windows for every
// element. It asks that unit only when an element may have other windows than the last.
type assigner struct {
	*exec.WindowInto
	next exec.Node
	// Elements from start up to start+step have the same windows.
	start, step typex.EventTime
	out         exec.FullValue
}

func newAssigner(unit *exec.WindowInto) exec.Node {
	step := time.Millisecond
	switch fn := unit.Fn; {
	case fn.Kind == window.GlobalWindows:
		step = math.MaxInt64
	case fn.Kind == window.FixedWindows:
		step = fn.Size
	case fn.Kind == window.SlidingWindows && fn.Size%fn.Period == 0:
		step = fn.Period
	}
	a := &assigner{WindowInto: unit, next: unit.Out, step: typex.EventTime(max(step.Milliseconds(), 1))}
	unit.Out = assigned{unit.Out, a}
	return a
}

func (a *assigner) ProcessElement(ctx context.Context, e *exec.FullValue, values ...exec.ReStream) error {
	// The SDK's grid is irregular before 1970.
	if at := e.Timestamp; a.out.Windows == nil || at < 0 || at < a.start || at-a.start >= a.step {
		if err := a.WindowInto.ProcessElement(ctx, e); err != nil {
			return err
		}
		a.start = at - at%a.step
		if at < 0 {
			a.start = -a.step
		}
	}
	a.out.Elm, a.out.Elm2, a.out.Timestamp, a.out.Pane = e.Elm, e.Elm2, e.Timestamp, e.Pane
	return a.next.ProcessElement(ctx, &a.out, values...)
}

func (a *assigner) FinishBundle(ctx context.Context) error {
	a.out.Elm, a.out.Elm2 = nil, nil // They may be large.
	return a.WindowInto.FinishBundle(ctx)
}

// assigned takes the answer of the SDK's unit.
type assigned struct {
	exec.Node
	to *assigner
}

func (a assigned) ProcessElement(_ context.Context, e *exec.FullValue, _ ...exec.ReStream) error {
	a.to.out.Windows = e.Windows
	return nil
}

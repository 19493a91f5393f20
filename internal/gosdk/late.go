package gosdk

import (
	"context"
	"fmt"

	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/model/window"
)

// lateGate stands before the step of weir.Composer.WindowInto, and has it fail
// for each element that a later grouping or stateful DoFn might drop as late.
type lateGate struct {
	exec.Node
	processor *processor
	guard     *guard.Guard
	strategy  window.Strategy // has only the lateness
	// The SDK's own unit tells the windows, so that they are those which the element would get.
	assign  exec.WindowInto
	windows windowsOf
}

// windowsOf takes the answer of the SDK's unit.
type windowsOf struct {
	exec.Node
	last []typex.Window
}

func (w *windowsOf) ProcessElement(_ context.Context, e *exec.FullValue, _ ...exec.ReStream) error {
	w.last = e.Windows
	return nil
}

// withLateGate returns the unit of a step, behind a gate if the step assigns windows.
func (p *processor) withLateGate(unit exec.Node, step dofn.Step) exec.Node {
	windowing := step.Config.Windowing
	if windowing == nil {
		return unit
	}
	g := &lateGate{Node: unit, processor: p, guard: step.Guard, strategy: window.Strategy{Lateness: window.Time(windowing.Lateness.Milliseconds())}}
	g.assign = exec.WindowInto{Fn: &windowing.Fn, Out: &g.windows}
	return g
}

func (g *lateGate) ProcessElement(ctx context.Context, e *exec.FullValue, values ...exec.ReStream) error {
	// No window ends before the elements in it.
	at, mark := window.Time(e.Timestamp), g.processor.current.bundle.Watermark
	if at >= mark.Add(-g.strategy.Lateness) {
		return g.Node.ProcessElement(ctx, e, values...)
	}
	if err := g.assign.ProcessElement(ctx, e); err != nil {
		return err
	}
	if w, expired := g.firstExpired(mark); expired {
		g.guard.Overrule(&failure.OwnError{Type: "weir.lateError", Message: fmt.Sprintf(
			"the event time %v is too late: its window %v, with an allowed lateness of %d ms, has expired at the watermark %v", at, w, g.strategy.Lateness, mark)})
		defer g.guard.Overrule(nil)
	}
	return g.Node.ProcessElement(ctx, e, values...)
}

// firstExpired returns the earliest of the element's windows that has expired, if one has.
func (g *lateGate) firstExpired(mark window.Time) (w window.Window, expired bool) {
	for _, each := range g.windows.last {
		if next := intervalOf(each); mark > g.strategy.Expiry(next) && (!expired || next.End < w.End) {
			w, expired = next, true
		}
	}
	return w, expired
}

func intervalOf(w typex.Window) window.Window {
	if interval, ok := w.(beamwindow.IntervalWindow); ok {
		return window.Window{Start: window.Time(interval.Start), End: window.Time(interval.End)}
	}
	return window.Global
}

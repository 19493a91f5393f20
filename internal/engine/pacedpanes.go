package engine

import (
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// An accumulating pane of a side input has all that came before, and goes to every slot. To send each
// would cost the square of the side input's size. But a pane replaces the one before, so only the latest
// need be sent: the group's alarm does that, after a pause that grows with the last pane's size.

const (
	// pacedBytes is how much a window of a side input may send to all slots together, for each millisecond of the pause after it.
	pacedBytes = 512
	// longestPause bounds how old a side input gets, in milliseconds.
	longestPause = 60_000
)

func (op *grouping) paced() bool {
	return op.spec.Whole && op.strategy.Accumulates && !op.strategy.Fn.Merges()
}

// pauseEnd is when the group may next send a pane. It is kept as the time due of the outermost
// trigger, which has no use for that: the plan puts a processing-time trigger inside a Repeat.
func (g *group) pauseEnd() *window.Time { return &g.Trigger[0].Due }

// sendAt is when the group's unsent pane is due, or window.MaxTime if it has none.
func (g *group) sendAt() window.Time {
	if !g.Unsent {
		return window.MaxTime
	}
	return *g.pauseEnd()
}

// sendUnsent emits the last pane that has fired, if it is still unsent. That is all the values but the pending ones.
func (op *grouping) sendUnsent(g *group) (err error) {
	if !g.Unsent {
		return nil
	}
	g.Unsent = false
	pane := window.Pane{Timing: window.Early, First: g.Panes == 1, Index: g.Panes - 1, NonSpeculativeIndex: -1}
	header := op.Outputs[0].Windows.AppendAnyHeader(op.out[:0], g.window.Last(), element.Window{Window: g.window, Custom: g.Custom}, pane)
	if op.out, err = op.appendValues(header, &g.Values); err != nil {
		return err
	}
	count, rest := g.Values.Count-g.Pending, op.out[len(header)+element.CountSize:]
	for range count {
		if _, rest, err = op.Inputs[0].Coder.Split(rest); err != nil {
			return wire.Damaged("values", err)
		}
	}
	op.out = op.out[:len(op.out)-len(rest)]
	element.AppendCount(op.out[:len(header)], count) // It overwrites the count of all the values.

	// A TestStream's clock may never move, and its next event must find the pane delivered.
	if op.slot.script == nil {
		*g.pauseEnd() = op.slot.now.Add(window.Time(min(len(op.out)*op.slot.cfg.Slots/pacedBytes, longestPause)))
	}
	return op.emit(0, op.out)
}

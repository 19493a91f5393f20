package engine_test

import (
	"testing"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// withSide adds a stage that notes each main value with those of its side input in the same window.
func (r *rig) withSide(view plan.View) (main, side, out *plan.Stream) {
	main, side = r.edge("main", window.Strategy{Fn: tens}), r.edge("side", window.Strategy{Fn: tens})
	view.ID, view.Mapping, view.Coder = "side", tens, pairs
	ready := r.add("wait", &plan.SideInputs{Views: []plan.View{view}}, main.Encoding, main, side)
	out = r.stage("read", &plan.Stage{Sides: ready.From}, ready, func(c *call, e element.Windowed) {
		var key []byte
		if view.Keyed {
			key, _, _ = text.Split(e.Body)
		}
		r.note("%s with %s", valueOf(e), texts(r.readAll(c.State.Side("side", intervals.AppendWindow(nil, e.Windows[0]), key))))
	}, nil)
	return main, side, out
}

func TestMainInputWaitsUntilItsSideWindowIsComplete(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		main, side, out := r.withSide(plan.View{Keyed: true})
		r.start()
		r.send(main, 13, "k", "c")
		r.send(main, 3, "k", "a", "b")
		r.mark(main, 15)
		r.send(side, 1, "k", "x", "y")
		r.send(side, 1, "other", "z")
		r.mark(side, 9)
		r.want()
		r.wantWatermark(out, 3)

		r.mark(side, 10)
		r.want("a with [x y]", "b with [x y]")
		r.wantWatermark(out, 13)
		r.mark(side, 20)
		r.want("c with []")
		r.wantWatermark(out, 15)
		r.settle() // A side window goes in the advance after the stage has passed it.
		r.wantNoData()
	})
}

func TestATriggeredSideInputIsReadyAtItsFirstPaneInAnyOrderOfWindows(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		main, side, _ := r.withSide(plan.View{Triggered: true})
		r.start()
		r.send(main, 3, "k", "a")
		r.send(main, 13, "k", "b")
		r.send(side, 11, "s", "x")
		r.want("b with [s x]")
		r.send(side, 1, "s", "y")
		r.want("a with [s y]")
	})
}

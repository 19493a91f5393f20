package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// withValues adds a stage that notes the sorted values of a side input, which the test sends as a broadcast would.
func (r *rig) withValues(update plan.Update) (main, side *plan.Stream) {
	return r.withValuesIn(tens, update)
}

func (r *rig) withValuesIn(fn window.Fn, update plan.Update) (main, side *plan.Stream) {
	main, side = r.edge("main", window.Strategy{Fn: tens}), r.edge("side", window.Strategy{Fn: fn})
	side.Coder, side.From.Inputs[0].Coder = text, text
	view := plan.View{ID: "side", Mapping: fn, Coder: text, Triggered: true, Update: update}
	ready := r.add("wait", &plan.SideInputs{Views: []plan.View{view}}, main.Encoding, main, side)
	r.stage("read", &plan.Stage{Sides: ready.From}, ready, func(c *call, e element.Windowed) {
		values := texts(r.readAll(c.State.Side("side", intervals.AppendWindow(nil, fn.SideWindow(e.Windows[0])), nil)))
		r.note("%s", slices.Sorted(slices.Values(values)))
	}, nil)
	return main, side
}

var firstTen = window.Window{End: 10}

// sendPane sends values of a group's pane. With no group they have no tag, as from a copy that
// knows none. With the group "?" they have a tag that names none, as after a splittable DoFn.
func (r *rig) sendPane(side *plan.Stream, group string, index int64, values ...string) {
	at, pane := firstTen.Last(), window.Pane{Timing: window.Late, Index: index, NonSpeculativeIndex: index}
	if group == "?" {
		at, pane = wire.PaneTag{Index: index}.Header()
	} else if group != "" {
		at, pane = wire.PaneTag{Group: wire.DigestOf(wire.GroupKey{Key: wire.UserKey{Bytes: []byte(group)}}), Index: index}.Header()
	}
	r.hear(0, func(p *wire.Packer) {
		for _, v := range values {
			p.Element(side.From.ID, append(intervals.AppendHeader(nil, at, side.Windowing.Fn.SideWindow(firstTen), pane), prefixed(v)...))
		}
	})
}

func (r *rig) wantSide(main *plan.Stream, want string) {
	r.t.Helper()
	r.send(main, 1, "k", "v")
	r.want(want)
}

func TestAGroupsPaneReplacesItsShareOfASideInputWhichThenExpires(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		main, side := r.withValues(plan.ReplaceByGroup)
		r.start()
		long := func(s string) string { return strings.Repeat(s, 200) } // Each is a chunk of its own.
		r.sendPane(side, "a", 0, long("1"), "x")
		r.sendPane(side, "b", 0, long("2"))
		r.sendPane(side, "c", 5, long("3"), "x")
		r.sendPane(side, "a", 2, "4")
		r.sendPane(side, "a", 1, "overtaken")
		r.sendPane(side, "b", 1, "5")
		r.sendPane(side, "b", 1, "6")
		r.wantSide(main, "["+long("3")+" 4 5 6 x]")
		r.mark(side, 20)
		r.mark(main, 20)
		r.settle()
		r.wantNoData()
	})
}

func TestValuesWithoutTagsAreReplacedOnlyIfTheyCannotBeOtherKeys(t *testing.T) {
	for name, c := range map[string]struct {
		earlier []string
		want    string
	}{"a singleton": {[]string{"1"}, "[5]"}, "several keys": {[]string{"1", "20", "300"}, "[1 20 300 5]"}} {
		for _, group := range []string{"a", "?", ""} {
			t.Run(fmt.Sprintf("%s, then the group %q", name, group), func(t *testing.T) {
				r := newRig(t)
				main, side := r.withValues(plan.ReplaceByGroup)
				r.start()
				r.sendPane(side, "", 0, c.earlier...)
				r.sendPane(side, group, 1, "5")
				r.wantSide(main, c.want)
			})
		}
	}
}

func TestValuesWithoutTagsLeaveTheGlobalWindowOnceAndTakeNoOthersAlong(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		main, side := r.withValuesIn(window.Fn{}, plan.ReplaceByGroup)
		r.start()
		r.sendPane(side, "", 0, "1", "2")
		r.sendPane(side, "c", 0, "300")
		r.sendPane(side, "a", 1, "5")
		r.wantSide(main, "[300 5]")
		r.sendPane(side, "c", 7, "301")
		r.wantSide(main, "[301 5]")
	})
}

func TestAViewThatKnowsNoSharesReadsTheSameValues(t *testing.T) {
	r := newRig(t)
	main, side := r.withValues(plan.ReplaceByGroup)
	r.start()
	r.sendPane(side, "a", 0, strings.Repeat("1", 200))
	r.sendPane(side, "b", 0, "20")
	r.sendPane(side, "a", 1, "5")
	r.cfg.Plan.Ops[len(r.cfg.Plan.Ops)-2].Spec.(*plan.SideInputs).Views[0].Update = plan.ReplaceByPane
	r.start()
	r.wantSide(main, "[20 5]")
}

func TestAPaneThatWasOvertakenDoesNotJoinTheLaterOne(t *testing.T) {
	r := newRig(t)
	main, side := r.withValues(plan.ReplaceByPane)
	r.start()
	r.sendPane(side, "", 1, "5")
	r.sendPane(side, "", 0, "1")
	r.wantSide(main, "[5]")
}

// wholePanes adds the grouping that evaluates a side input's trigger, and notes the number of values in each pane.
func (r *rig) wholePanes(every int64) (in, out *plan.Stream) {
	trigger := window.Trigger{Kind: window.Repeat, Parts: []window.Trigger{{Kind: window.AfterCount, Count: every}}}
	in = r.edge("in", window.Strategy{Fn: tens, Trigger: trigger, Accumulates: true, Lateness: 10})
	panes := in.Encoding
	panes.Coder = iterableOf(pairs)
	out = r.add("panes", &plan.GroupByKey{Whole: true, Inline: true}, panes, in)
	r.stage("watch", &plan.Stage{}, out, func(_ *call, e element.Windowed) {
		items, _, err := pairs.Items(e.Body)
		must(r.t, err)
		r.note("%d", len(items))
	}, nil)
	return in, out
}

func TestAnAccumulatingSideInputSendsOnlyItsLatestPaneAfterAPause(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		in, _ := r.wholePanes(2)
		r.start()
		v := strings.Repeat("v", 5120) // Each earns a pause of 10 ms.
		r.send(in, 1, "k", v, v, v, v, v)
		r.want("4")
		r.send(in, 1, "k", v)
		r.send(in, 1, "k", v, v, v)
		r.setClock(39)
		r.want()
		r.setClock(40)
		r.want("8")
		r.wantWakeAt(window.MaxTime)

		// A pane that comes after the pause does not wait, and none waits past the window's end or its expiry.
		r.setClock(1000)
		r.send(in, 1, "k", v)
		r.want("10")
		r.send(in, 1, "k", v, v)
		r.mark(in, 10)
		r.want("12")
		r.send(in, 1, "k", v, v)
		r.want()
		r.mark(in, 20)
		r.want("14")
		r.wantNoData()
	})
}

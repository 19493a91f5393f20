package plan_test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/plan"
)

func init() { beam.RegisterDoFn(withAny) }

func withAny(string, int64, func(*beam.T) bool) {}

func TestOnlyPanesThatHideTheirKeysAreFollowedToASideInput(t *testing.T) {
	got := build(t, marshal(t, func(s beam.Scope, pairs beam.PCollection) {
		lenient := beam.WindowInto(s, window.NewFixedWindows(time.Minute), pairs, beam.AllowedLateness(time.Minute))
		sums := beam.CombinePerKey(s, add, lenient)
		strict := beam.CombinePerKey(s, add, beam.WindowInto(s, window.NewFixedWindows(time.Minute), pairs))
		for name, side := range map[string]beam.PCollection{
			"sums": sums, "reshuffled": beam.Reshuffle(s, sums), "passed": beam.ParDo(s, pass, sums), "flattened": beam.Flatten(s, sums, sums), "strict": beam.ParDo(s, pass, strict),
		} {
			beam.ParDo0(s.Scope(name), withSide, lenient, beam.SideInput{Input: side})
		}
		beam.ParDo0(s.Scope("total"), withAny, lenient, beam.SideInput{Input: beam.Combine(s, add, beam.DropKey(s, lenient))})
	}))
	want := map[string]plan.Update{
		"sums/withSide": plan.ReplaceByPane, "reshuffled/withSide": plan.ReplaceByPane, "total/withAny": plan.ReplaceByPane,
		"passed/withSide": plan.ReplaceByGroup, "flattened/withSide": plan.ReplaceByGroup, "strict/withSide": plan.Append,
	}
	for _, op := range got.Ops {
		if sides, ok := op.Spec.(*plan.SideInputs); ok {
			if update := sides.Views[0].Update; update != want[short(op.Step)] {
				t.Errorf("%s has the update %d, want %d", op.Step, update, want[short(op.Step)])
			}
			delete(want, short(op.Step))
		}
	}
	if len(want) > 0 {
		t.Errorf("not planned: %v", want)
	}
}

package engine_test

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// answering returns a stage that an operator asks about windows, with one answer of the given coder for each question.
func (r *rig) answering(coder *element.Coder, answer func(question []byte) []byte) *plan.Stage {
	stage := &plan.Stage{Outputs: []plan.Encoding{{Coder: pairOf(text, coder)}}}
	r.fns[stage] = func(b *bundle.Bundle) (bundle.Result, error) {
		var e element.Windowed
		must(r.t, element.GlobalWindows.Parse(b.Data, &e))
		_, question := cutText(e.Body) // It follows a nonce, as the answer does.
		return bundle.Result{}, b.Output(0, slices.Concat(b.Data[:len(b.Data)-len(question)], answer(question)))
	}
	return stage
}

var interval = &element.Coder{Shape: element.IntervalWindow}

func TestWindowsMergeAsTheSDKSays(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		in, out := r.grouped(window.Strategy{Fn: window.Fn{Kind: window.CustomMerging, Size: 5}})
		merges := pairOf(iterableOf(interval), iterableOf(pairOf(interval, iterableOf(interval))))
		// The function joins all of a key's windows, however far apart.
		out.From.Spec.(*plan.GroupByKey).MergeWindows = r.answering(merges, func(question []byte) []byte {
			all, _, err := interval.Items(question)
			must(t, err)
			span := window.Window{Start: window.MaxTime, End: window.MinTime}
			for _, encoded := range all {
				w, err := intervals.ParseWindow(encoded)
				must(t, err)
				span = window.Window{Start: min(span.Start, w.Start), End: max(span.End, w.End)}
			}
			return slices.Concat(element.AppendCount(nil, 0), element.AppendCount(nil, 1), intervals.AppendWindow(nil, span), question)
		})
		r.start()
		r.send(in, 0, "k", "a")
		r.send(in, 1, "l", "x")
		r.send(in, 20, "k", "b")
		r.mark(in, 24)
		r.want("l [1,6) on time #0 @5: x.")
		r.mark(in, 25)
		r.want("k [0,25) on time #0 @24: a b.")
		r.wantNoData()
	})
}

func TestMainInputWaitsForTheSideWindowThatTheSDKNames(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		main, side, _ := r.withSide(plan.View{Mapper: r.answering(interval, func(question []byte) []byte {
			w, err := intervals.ParseWindow(question)
			must(t, err)
			return intervals.AppendWindow(nil, window.Window{Start: w.Start + 10, End: w.End + 10})
		})})
		r.start()
		r.send(main, 3, "k", "a")
		r.mark(side, 19)
		r.want()
		r.mark(side, 20)
		r.want("a with []")
	})
}

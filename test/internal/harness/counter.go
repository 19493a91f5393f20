package harness

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(countValue{}, countPair{}, countGroup{}, countCoGroup{}, countSide{}) }

// ElementCounter counts elements by their text, in the metrics namespace ID. If Timed,
// the text ends in the element's time and window. Beam serialises only exported fields.
type ElementCounter struct {
	ID    string
	Timed bool
}

func (w ElementCounter) count(ctx context.Context, win beam.Window, at beam.EventTime, text string) {
	if w.Timed {
		text += " @" + steps.Seconds(at) + steps.WindowText(win)
	}
	beam.NewCounter(w.ID, text).Inc(ctx, 1)
}

type countValue struct{ ElementCounter }

func (f *countValue) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, v beam.T) {
	f.count(ctx, w, at, fmt.Sprint(v))
}

type countPair struct{ ElementCounter }

func (f *countPair) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, k beam.X, v beam.Y) {
	f.count(ctx, w, at, fmt.Sprintf("%v: %v", k, v))
}

type countGroup struct{ ElementCounter }

func (f *countGroup) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, k beam.X, values func(*beam.Y) bool) {
	f.count(ctx, w, at, fmt.Sprintf("%v: %s", k, steps.SortedText(values)))
}

type countCoGroup struct{ ElementCounter }

func (f *countCoGroup) ProcessElement(ctx context.Context, w beam.Window, at beam.EventTime, k beam.X, left func(*beam.Y) bool, right func(*beam.Z) bool) {
	f.count(ctx, w, at, fmt.Sprintf("%v: %s %s", k, steps.SortedText(left), steps.SortedText(right)))
}

type countSide struct{ ElementCounter }

func (f *countSide) ProcessElement(ctx context.Context, _ []byte, side func(*beam.T) bool) {
	n := 0
	for v := new(beam.T); side(v); {
		n++
	}
	beam.NewCounter(f.ID, fmt.Sprintf("%d elements", n)).Inc(ctx, 1)
}

// CountElements adds the step that counts a collection's elements. Counters reads the result.
func (j *Job) CountElements(col beam.PCollection, w ElementCounter) {
	var fn any = &countValue{w}
	switch t := col.Type(); {
	case typex.IsKV(t):
		fn = &countPair{w}
	case typex.IsCoGBK(t) && len(t.Components()) == 2:
		fn = &countGroup{w}
	case typex.IsCoGBK(t):
		fn = &countCoGroup{w}
	}
	beam.ParDo0(j.S.Scope(w.ID), fn, col)
}

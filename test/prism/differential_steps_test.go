package prism

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir/test/internal/steps"
)

// The DoFns of random graphs. All take and give KV<int,int>, and no result
// depends on the order in which elements arrive.

func init() {
	steps.Declare(emitRows{}, scatterFn{}, eachWindow, digestGroup, digestJoin, digestFn{}, addSide, addSideByKey, distinctFn{}, digestAtEndFn{})
}

// digestModulus keeps values small, however deep the graph.
const digestModulus = 1009

// weight is what a value adds to a digest. It is never 0, so a lost or repeated value shows.
func weight(v int) int { return 1 + v%(digestModulus-1) }

func digestAll(next func(*int) bool) int {
	sum := 0
	for v := 0; next(&v); {
		sum += weight(v)
	}
	return sum % digestModulus
}

type emitRows struct{ Rows []row }

func (f *emitRows) ProcessElement(_ []byte, emit func(beam.EventTime, int, int)) {
	for _, r := range f.Rows {
		emit(r.At, r.Key, r.Value)
	}
}

// scatterFn turns an element into none, one or two, under new keys.
type scatterFn struct{ Keys, Salt int }

func (f *scatterFn) ProcessElement(k, v int, emit func(int, int)) {
	for i := range (v + f.Salt) % 3 {
		emit((k+v+i)%f.Keys, (v*f.Salt+i)%digestModulus)
	}
}

// eachWindow observes the window, which makes an element in several windows into several elements.
func eachWindow(_ beam.Window, k, v int) (int, int) { return k, v }

func digestGroup(k int, values func(*int) bool) (int, int) { return k, digestAll(values) }

func digestJoin(k int, left, right func(*int) bool) (int, int) {
	return k, digestAll(left) + 2*digestAll(right)
}

type digestFn struct{}

func (*digestFn) CreateAccumulator() int         { return 0 }
func (*digestFn) AddInput(sum, v int) int        { return sum + weight(v) }
func (*digestFn) MergeAccumulators(a, b int) int { return a + b }
func (*digestFn) ExtractOutput(sum int) int      { return sum % digestModulus }

func addSide(k, v int, side func(*int) bool) (int, int) { return k, v + digestAll(side) }

func addSideByKey(k, v int, side func(int) func(*int) bool) (int, int) {
	return k, v + digestAll(side(k))
}

// distinctFn passes on one of the elements of a key and window that have the same time and the same last digit.
type distinctFn struct{ Seen state.Set[string] }

func (f *distinctFn) ProcessElement(_ beam.Window, at beam.EventTime, sp state.Provider, k, v int, emit func(int, int)) error {
	id := fmt.Sprint(int64(at), v%10)
	if seen, err := f.Seen.Contains(sp, id); seen || err != nil {
		return err
	}
	emit(k, v%10)
	return f.Seen.Add(sp, id)
}

// digestAtEndFn is GroupByKey and digestGroup made of a bag and a timer, plus a count from a value cell.
type digestAtEndFn struct {
	Values state.Bag[int]
	Count  state.Value[int]
	End    timers.EventTime
}

func (f *digestAtEndFn) ProcessElement(w beam.Window, sp state.Provider, tp timers.Provider, _, v int, _ func(int, int)) error {
	f.End.Set(tp, w.MaxTimestamp().ToTime())
	count, _, err := f.Count.Read(sp)
	if err != nil {
		return err
	}
	if err := f.Count.Write(sp, count+1); err != nil {
		return err
	}
	return f.Values.Add(sp, v)
}

func (f *digestAtEndFn) OnTimer(sp state.Provider, _ timers.Provider, k int, _ timers.Context, emit func(int, int)) error {
	count, _, err := f.Count.Read(sp)
	if err != nil {
		return err
	}
	values, _, err := f.Values.Read(sp)
	emit(k, digest(values)+count)
	return err
}

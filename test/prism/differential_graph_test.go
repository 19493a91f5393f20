package prism

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir/test/internal/harness"
)

// vertex is a step of a random graph: how to build it, and what it must give.
type vertex struct {
	id      int
	kind    string
	inputs  []*vertex
	windows window.Fn
	want    []row
	build   func(s beam.Scope, in []beam.PCollection) beam.PCollection
	// prismErrs is set where Prism departs from the model, and on all that follows from there.
	prismErrs bool
}

func (v *vertex) name() string { return fmt.Sprintf("v%d", v.id) }

func (v *vertex) String() string {
	var names []string
	for _, in := range v.inputs {
		names = append(names, in.name())
	}
	return fmt.Sprintf("%s = %s(%s) in %v, %d elements", v.name(), v.kind, strings.Join(names, ", "), &v.windows, len(v.want))
}

type randomGraph struct {
	rand     *rand.Rand
	vertices []*vertex
}

// vertexKinds each make a step that reads in, or nil if Beam does not allow or does not define one there.
var vertexKinds = []struct {
	name string
	make func(g *randomGraph, in *vertex) *vertex
}{
	{"ParDo", (*randomGraph).scatter},
	{"Flatten", (*randomGraph).flatten},
	{"Reshuffle", (*randomGraph).reshuffle},
	{"GroupByKey", (*randomGraph).group},
	{"CoGroupByKey", (*randomGraph).join},
	{"Combine", (*randomGraph).combine},
	{"Global", func(g *randomGraph, in *vertex) *vertex { return rewindow(in, window.NewGlobalWindows()) }},
	{"Fixed", func(g *randomGraph, in *vertex) *vertex { return rewindow(in, window.NewFixedWindows(g.span(20))) }},
	{"Sliding", (*randomGraph).slide},
	{"Sessions", (*randomGraph).sessions},
	{"SideInput", func(g *randomGraph, in *vertex) *vertex { return g.side(in, false) }},
	{"MultimapSideInput", func(g *randomGraph, in *vertex) *vertex { return g.side(in, true) }},
	{"State", (*randomGraph).distinct},
	{"Timer", (*randomGraph).digestAtEnd},
}

const sourceCount = 2

func newRandomGraph(seed uint64) *randomGraph {
	const steps, mostElements = 12, 400
	g := &randomGraph{rand: rand.New(rand.NewPCG(seed, 0))}
	for range sourceCount {
		g.add("Source", g.source())
	}
	for len(g.vertices) < sourceCount+steps {
		kind := vertexKinds[g.rand.IntN(len(vertexKinds))]
		if v := kind.make(g, g.pick(func(*vertex) bool { return true })); v != nil && len(v.want) <= mostElements {
			g.add(kind.name, v)
		}
	}
	return g
}

func (g *randomGraph) add(kind string, v *vertex) {
	v.id, v.kind = len(g.vertices), kind
	for _, in := range v.inputs {
		v.prismErrs = v.prismErrs || in.prismErrs
	}
	g.vertices = append(g.vertices, v)
}

// pick favours late vertices, which makes graphs deep. It returns nil if none fits.
func (g *randomGraph) pick(fits func(*vertex) bool) *vertex {
	fitting := slices.DeleteFunc(slices.Clone(g.vertices), func(v *vertex) bool { return !fits(v) })
	if len(fitting) == 0 {
		return nil
	}
	return fitting[max(g.rand.IntN(len(fitting)), g.rand.IntN(len(fitting)))]
}

func (g *randomGraph) span(mostSeconds int) time.Duration {
	return time.Duration(1+g.rand.IntN(mostSeconds)) * time.Second
}

// addVertices adds the vertices to the job's pipeline, and counts the elements of each.
func addVertices(j *harness.Job, vertices []*vertex) {
	cols := map[*vertex]beam.PCollection{}
	for _, v := range vertices {
		var in []beam.PCollection
		for _, input := range v.inputs {
			in = append(in, cols[input])
		}
		cols[v] = v.build(j.S.Scope(v.name()+v.kind), in)
		j.CountElements(cols[v], harness.ElementCounter{ID: v.name(), Timed: true})
	}
}

func (g *randomGraph) String() string {
	var text strings.Builder
	for _, v := range g.vertices {
		fmt.Fprintln(&text, v)
	}
	return text.String()
}

// after starts a vertex that keeps the windows of its first input.
func after(inputs ...*vertex) *vertex { return &vertex{inputs: inputs, windows: inputs[0].windows} }

// merged vertices are in sessions that have been grouped. The Go SDK does not tell
// a runner so, and runners differ in whether they merge such windows again.
func (v *vertex) merged() bool { return v.windows.Kind == window.Sessions }

func (g *randomGraph) source() *vertex {
	v := &vertex{windows: *window.NewGlobalWindows()}
	keys := 1 + g.rand.IntN(8)
	for range 1 + g.rand.IntN(60) {
		// Many times are on a window's boundary, or just before one.
		at := beam.EventTime(1000*(1+g.rand.IntN(60)) - g.rand.IntN(2))
		v.want = append(v.want, row{Key: g.rand.IntN(keys), Value: g.rand.IntN(100), At: at})
	}
	v.build = func(s beam.Scope, _ []beam.PCollection) beam.PCollection {
		return beam.ParDo(s, &emitRows{Rows: v.want}, beam.Impulse(s))
	}
	return v
}

func (g *randomGraph) scatter(in *vertex) *vertex {
	v, fn := after(in), scatterFn{Keys: 1 + g.rand.IntN(8), Salt: 1 + g.rand.IntN(50)}
	for _, r := range in.want {
		fn.ProcessElement(r.Key, r.Value, func(k, value int) { v.want = append(v.want, row{k, value, r.At, r.Start, r.End}) })
	}
	v.build = func(s beam.Scope, in []beam.PCollection) beam.PCollection { return beam.ParDo(s, &fn, in[0]) }
	return v
}

// sibling is a vertex in the same windows, perhaps the same one.
func (g *randomGraph) sibling(of *vertex) *vertex {
	return g.pick(func(v *vertex) bool { return v.windows == of.windows })
}

func (g *randomGraph) flatten(in *vertex) *vertex {
	v := after(in, g.sibling(in))
	v.want = slices.Concat(in.want, v.inputs[1].want)
	v.build = func(s beam.Scope, in []beam.PCollection) beam.PCollection { return beam.Flatten(s, in...) }
	return v
}

func (g *randomGraph) reshuffle(in *vertex) *vertex {
	v := after(in)
	v.want = in.want
	v.build = func(s beam.Scope, in []beam.PCollection) beam.PCollection { return beam.Reshuffle(s, in[0]) }
	return v
}

func (g *randomGraph) group(in *vertex) *vertex {
	return reduction(in, digest, func(s beam.Scope, in []beam.PCollection) beam.PCollection {
		return beam.ParDo(s, digestGroup, beam.GroupByKey(s, in[0]))
	})
}

func (g *randomGraph) combine(in *vertex) *vertex {
	return reduction(in, digest, func(s beam.Scope, in []beam.PCollection) beam.PCollection {
		return beam.CombinePerKey(s, &digestFn{}, in[0])
	})
}

func (g *randomGraph) digestAtEnd(in *vertex) *vertex {
	withCount := func(values []int) int { return digest(values) + len(values) }
	v := reduction(in, withCount, func(s beam.Scope, in []beam.PCollection) beam.PCollection {
		return beam.ParDo(s, &digestAtEndFn{state.MakeBagState[int]("values"), state.MakeValueState[int]("count"), timers.InEventTime("end")}, in[0])
	})
	if v != nil {
		// Prism can fire a timer before elements of the timer's own instant have arrived.
		v.prismErrs = slices.ContainsFunc(in.want, func(r row) bool { return r.At == r.lastInstant() })
	}
	return v
}

func reduction(in *vertex, reduce func([]int) int, build func(beam.Scope, []beam.PCollection) beam.PCollection) *vertex {
	if in.merged() {
		return nil
	}
	v := after(in)
	v.want, v.build = reduceRows(in.want, reduce), build
	return v
}

func (g *randomGraph) join(in *vertex) *vertex {
	if in.merged() {
		return nil
	}
	v := after(in, g.sibling(in))
	left, right := groupRows(in.want), groupRows(v.inputs[1].want)
	for r := range groupRows(slices.Concat(in.want, v.inputs[1].want)) {
		r.Value = digest(left[r]) + 2*digest(right[r])
		v.want = append(v.want, r)
	}
	v.build = func(s beam.Scope, in []beam.PCollection) beam.PCollection {
		return beam.ParDo(s, digestJoin, beam.CoGroupByKey(s, in...))
	}
	return v
}

func rewindow(in *vertex, fn *window.Fn) *vertex {
	v := &vertex{inputs: []*vertex{in}, windows: *fn}
	for _, r := range in.want {
		if r.At == mtime.EndOfGlobalWindowTime {
			return nil // No interval window holds that time.
		}
		v.want = append(v.want, assignWindows(*fn, r)...)
	}
	v.build = func(s beam.Scope, in []beam.PCollection) beam.PCollection {
		// The Go SDK assigns an element once, however many windows it is in. Without
		// eachWindow, the number of copies would depend on the runner's fusion.
		return beam.WindowInto(s, fn, beam.ParDo(s, eachWindow, in[0]))
	}
	return v
}

func (g *randomGraph) slide(in *vertex) *vertex {
	period := g.span(10)
	return rewindow(in, window.NewSlidingWindows(period, period*time.Duration(2+g.rand.IntN(2))))
}

// sessions assigns session windows, and then groups or combines in them.
func (g *randomGraph) sessions(in *vertex) *vertex {
	v := rewindow(in, window.NewSessions(g.span(8)))
	if v == nil {
		return nil
	}
	assign, lifted := v.build, g.rand.IntN(2) == 0
	v.want = reduceRows(mergeSessions(v.want), digest)
	// Prism also merges windows that only touch, though their intervals are half open.
	v.prismErrs = slices.ContainsFunc(v.want, func(a row) bool {
		return slices.ContainsFunc(v.want, func(b row) bool { return a.Key == b.Key && a.End == b.Start })
	})
	v.build = func(s beam.Scope, in []beam.PCollection) beam.PCollection {
		if lifted {
			return beam.CombinePerKey(s, &digestFn{}, assign(s, in))
		}
		return beam.ParDo(s, digestGroup, beam.GroupByKey(s, assign(s, in)))
	}
	return v
}

func (g *randomGraph) side(in *vertex, byKey bool) *vertex {
	side := g.pick(func(v *vertex) bool {
		return v.windows.Kind == window.GlobalWindows || v.windows.Kind == window.FixedWindows && in.windows.Kind != window.GlobalWindows
	})
	if g.rand.IntN(3) == 0 {
		side = g.vertices[g.rand.IntN(sourceCount)]
	}
	v := after(in, side)
	// Prism can run a main element before its side window is complete, or never.
	// A source is safe, because it is complete after one bundle.
	v.prismErrs = len(side.inputs) > 0
	for _, r := range in.want {
		r.Value += digest(sideValues(r, side.want, byKey))
		v.want = append(v.want, r)
	}
	v.build = func(s beam.Scope, in []beam.PCollection) beam.PCollection {
		if byKey {
			return beam.ParDo(s, addSideByKey, in[0], beam.SideInput{Input: in[1]})
		}
		return beam.ParDo(s, addSide, in[0], beam.SideInput{Input: beam.DropKey(s, in[1])})
	}
	return v
}

func (g *randomGraph) distinct(in *vertex) *vertex {
	if in.merged() {
		return nil
	}
	v := after(in)
	for _, r := range in.want {
		r.Value %= 10
		if !slices.Contains(v.want, r) {
			v.want = append(v.want, r)
		}
	}
	v.build = func(s beam.Scope, in []beam.PCollection) beam.PCollection {
		return beam.ParDo(s, &distinctFn{state.MakeSetState[string]("seen")}, in[0])
	}
	return v
}

package prism

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/test/internal/harness"
)

const defaultGraphCount = 16

var (
	firstGraphSeed = flag.Uint64("graph_seed", 1, "seed of the first random graph")
	graphCount     = flag.Uint64("graphs", defaultGraphCount, "number of random graphs")
)

// Every vertex of a graph is compared with the model, by value, time and window.
// Runners that agree with the model agree with each other.
func TestRandomGraphsAgreeOnWeirAndPrism(t *testing.T) {
	for seed := *firstGraphSeed; seed < *firstGraphSeed+*graphCount; seed++ {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			g := newRandomGraph(seed)
			for _, slots := range []int{1, 2 + g.rand.IntN(4)} {
				t.Run(fmt.Sprintf("slots=%d", slots), func(t *testing.T) {
					j := harness.NewJob(t, slots)
					j.Opts.MaxBundleSize = []int{1, 7, 0}[seed%3]
					addVertices(j, g.vertices)
					compareWithModel(t, g.vertices, j.Run())
				})
			}
			t.Run("prism", func(t *testing.T) {
				sound := g.soundOnPrism()
				compareWithModel(t, sound, runVerticesOnPrism(t, sound))
			})
			if t.Failed() {
				t.Logf("repeat with: go test ./test/prism -run RandomGraphsAgree -graph_seed=%d -graphs=1\n%v", seed, g)
			}
		})
	}
}

func TestDefaultRandomGraphsCompareEveryKindOfStepOnBothRunners(t *testing.T) {
	elements := map[string]int{}
	for seed := range uint64(defaultGraphCount) {
		for _, v := range newRandomGraph(1 + seed).soundOnPrism() {
			elements[v.kind] += len(v.want)
		}
	}
	for _, kind := range vertexKinds {
		if elements[kind.name] < 20 {
			t.Errorf("only %d elements come from a %s step", elements[kind.name], kind.name)
		}
	}
}

func runVerticesOnPrism(t *testing.T, vertices []*vertex) beam.PipelineResult {
	j := &harness.Job{T: t}
	j.NewPipeline()
	addVertices(j, vertices)
	ctx, cancel := context.WithTimeoutCause(t.Context(), harness.HangLimit, harness.ErrHung)
	defer cancel()
	res, err := prism.Execute(ctx, j.P)
	if err != nil {
		t.Fatalf("the job failed: %.2000v", err)
	}
	return res
}

func (g *randomGraph) soundOnPrism() []*vertex {
	return slices.DeleteFunc(slices.Clone(g.vertices), func(v *vertex) bool { return v.prismErrs })
}

// compareWithModel reports the first vertex that differs, since those after it may only inherit the fault.
func compareWithModel(t *testing.T, vertices []*vertex, res beam.PipelineResult) {
	compared := 0
	for _, v := range vertices {
		want := map[string]int64{}
		for _, r := range v.want {
			want[r.String()]++
		}
		got := harness.Counters(res, v.name())
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%v: elements and their counts (-model +runner):\n%.2000s", v, diff)
		}
		compared += len(got)
	}
	if compared == 0 {
		t.Error("no element was compared")
	}
}

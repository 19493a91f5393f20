package plan_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/plan"
)

func TestMain(m *testing.M) {
	flag.Parse()
	beam.Init()
	os.Exit(m.Run())
}

// The tests only plan, so these DoFns are never called.
func init() {
	for _, fn := range []any{emit, pass, sum, add, join, withSide, &stateful{}, &splittable{}} {
		beam.RegisterDoFn(fn)
	}
}

func emit([]byte, func(string, int64))                       {}
func pass(string, int64, func(string, int64))                {}
func sum(string, func(*int64) bool, func(string, int64))     {}
func join(string, func(*int64) bool, func(*int64) bool)      {}
func withSide(string, int64, func(string) func(*int64) bool) {}
func add(a, b int64) int64                                   { return a + b }

type stateful struct {
	Count state.Value[int64]
	Seen  state.Map[string, bool]
	End   timers.EventTime
}

func newStateful() *stateful {
	return &stateful{state.MakeValueState[int64]("count"), state.MakeMapState[string, bool]("seen"), timers.InEventTime("end")}
}

func (*stateful) ProcessElement(state.Provider, timers.Provider, string, int64, func(string, int64)) {
}
func (*stateful) OnTimer(state.Provider, timers.Provider, string, timers.Context, func(string, int64)) {
}

type splittable struct{}

func (*splittable) CreateInitialRestriction(string, int64) offsetrange.Restriction {
	return offsetrange.Restriction{}
}
func (*splittable) SplitRestriction(string, int64, offsetrange.Restriction) []offsetrange.Restriction {
	return nil
}
func (*splittable) RestrictionSize(string, int64, offsetrange.Restriction) float64       { return 0 }
func (*splittable) CreateTracker(offsetrange.Restriction) *sdf.LockRTracker              { return nil }
func (*splittable) ProcessElement(*sdf.LockRTracker, string, int64, func(string, int64)) {}

// steps adds transforms after a collection of pairs, which the step Source/emit makes from an Impulse.
type steps func(s beam.Scope, pairs beam.PCollection)

func marshal(t *testing.T, add steps) *pipepb.Pipeline {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	source := s.Scope("Source")
	add(s, beam.ParDo(source, emit, beam.Impulse(source)))
	return marshalPipeline(t, p)
}

func marshalPipeline(t *testing.T, p *beam.Pipeline) *pipepb.Pipeline {
	t.Helper()
	edges, _, err := p.Build()
	must(t, err)
	pipeline, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{Urn: "test:env:v1"}})
	must(t, err)
	return pipeline
}

func build(t *testing.T, pipeline *pipepb.Pipeline) *plan.Plan {
	t.Helper()
	planned, err := plan.Build(pipeline, nil)
	must(t, err)
	return planned
}

// find returns the transform with a name, and its id.
func find(t *testing.T, pipeline *pipepb.Pipeline, name string) (*pipepb.PTransform, string) {
	t.Helper()
	for id, transform := range pipeline.GetComponents().GetTransforms() {
		if short(transform.GetUniqueName()) == name {
			return transform, id
		}
	}
	t.Fatalf("no transform is named %q", name)
	return nil, ""
}

// short leaves this package out of the names in a text.
func short(text string) string { return strings.ReplaceAll(text, "plan_test.", "") }

// wantOps compares a plan with a listing, whose indentation and quotes do not count.
func wantOps(t *testing.T, got *plan.Plan, want string) {
	t.Helper()
	lines := func(text string) []string {
		return strings.Split(strings.TrimSpace(strings.NewReplacer("\t", "", `"`, "").Replace(short(text))), "\n")
	}
	if diff := cmp.Diff(lines(want), lines(got.String())); diff != "" {
		t.Errorf("operators (-want +got):\n%s", diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

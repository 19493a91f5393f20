package weir_test

import (
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir"
)

// shape is a transform as a runner sees it.
type shape struct {
	Scope, URN      string
	Inputs, Outputs int
}

// shapes returns the primitive transforms that build adds to the scope "Chain".
func shapes(t *testing.T, build func(weir.Composer[string])) []shape {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	build(weir.Of[string](s.Scope("Chain"), beam.Create(s, "2")))
	edges, _, err := p.Build()
	if err != nil {
		t.Fatal(err)
	}
	proto, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}})
	if err != nil {
		t.Fatal(err)
	}
	var found []shape
	transforms := proto.GetComponents().GetTransforms()
	for _, composite := range transforms {
		if !strings.HasPrefix(composite.GetUniqueName(), "Chain/") {
			continue
		}
		for _, id := range composite.GetSubtransforms() {
			leaf := transforms[id]
			found = append(found, shape{composite.GetUniqueName(), leaf.GetSpec().GetUrn(), len(leaf.GetInputs()), len(leaf.GetOutputs())})
		}
	}
	return found
}

func arithmeticShapes(outputsPerStep int) []shape {
	return []shape{
		{"Chain/Words", graphx.URNParDo, 1, outputsPerStep},
		{"Chain/Number", graphx.URNParDo, 1, outputsPerStep},
		{"Chain/Even", graphx.URNParDo, 1, outputsPerStep},
		{"Chain/Divide", graphx.URNParDo, 1, outputsPerStep},
		{"Chain/weir.Failures", graphx.URNFlatten, 4, 1},
	}
}

func TestGraphIsOneNamedParDoAStepAndOneFlatten(t *testing.T) {
	got := shapes(t, func(c weir.Composer[string]) { arithmetic(c).Result() })
	wantInAnyOrder(t, got, arithmeticShapes(2))
}

func TestOriginAddsAnOutputButNoTransform(t *testing.T) {
	got := shapes(t, func(c weir.Composer[string]) { arithmetic(c.WithOrigin(verbatim)).Result() })
	wantInAnyOrder(t, got, arithmeticShapes(3))
}

func TestSecondResultAddsNothing(t *testing.T) {
	got := shapes(t, func(c weir.Composer[string]) {
		end := arithmetic(c)
		end.Result()
		end.Result()
	})
	wantInAnyOrder(t, got, arithmeticShapes(2))
}

package sim_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/plan"
)

func joined(s beam.Scope) {
	workload(s)
	keyed := beam.ParDo(s, byRemainder, numbers(s.Scope("more"), 10, 1))
	beam.CoGroupByKey(s.Scope("join"), keyed, keyed)
}

func TestThePlanDoesNotDependOnTheOrderOfMaps(t *testing.T) {
	want := planOf(t, marshal(t, joined))
	for seed := range uint64(30) {
		pipeline, r := marshal(t, joined), rand.New(rand.NewPCG(seed, 0))
		lists := [][]string{pipeline.GetRootTransformIds()}
		for _, transform := range pipeline.GetComponents().GetTransforms() {
			lists = append(lists, transform.GetSubtransforms())
		}
		for _, ids := range lists {
			r.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		}
		got := planOf(t, pipeline)
		if diff := cmp.Diff(want.String(), got.String()); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
		for i, op := range got.Ops {
			stage, ok := op.Spec.(*plan.Stage)
			if !ok {
				continue
			}
			for name, transform := range want.Ops[i].Spec.(*plan.Stage).Descriptor.GetTransforms() {
				// A ParDo's payload holds a map, whose encoding has no fixed order.
				other := stage.Descriptor.GetTransforms()[name]
				if strings.HasPrefix(name, "weir:") && !proto.Equal(transform, other) || other == nil {
					t.Fatalf("seed %d: %q in stage %q is %v, want %v", seed, name, op.Name, other, transform)
				}
			}
		}
	}
}

func TestStoredNamesSurviveAnInsertedStep(t *testing.T) {
	before := planOf(t, marshal(t, joined)).Manifest(4)
	after := planOf(t, marshal(t, func(s beam.Scope) {
		see(s, "new", beam.ParDo(s, impulseText, beam.Impulse(s.Scope("new"))))
		joined(s)
	})).Manifest(4)
	delete(after.Steps, "new/Impulse")
	if diff := cmp.Diff(before, after); diff != "" {
		t.Fatalf("(-before +after):\n%s", diff)
	}
}

func TestStepsAreFusedAndCombinersLifted(t *testing.T) {
	for _, op := range planOf(t, marshal(t, workload)).Ops {
		if stage, ok := op.Spec.(*plan.Stage); ok && op.Name == "WindowInto" {
			if steps := strings.Join(stage.Steps, "\n"); !strings.Contains(steps, "byRemainder") || strings.Count(steps, "(precombine)") != 2 || len(op.Outputs) != 2 {
				t.Fatalf("the stage has %d outputs and the steps\n%s", len(op.Outputs), steps)
			}
			return
		}
	}
	t.Fatal("no stage starts with the WindowInto")
}

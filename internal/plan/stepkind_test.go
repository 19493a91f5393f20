package plan_test

import (
	"testing"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
)

func TestAManifestTellsTheKindsOfItsSteps(t *testing.T) {
	type kinds struct{ shuffle, grouping, stateful, bounded, table bool }
	want := map[plan.Spec]kinds{
		&plan.GroupByKey{}: {grouping: true}, &plan.Stage{Keyed: &plan.Keyed{}}: {stateful: true}, &plan.Stage{Splittable: true}: {}, &plan.Impulse{}: {},
		&plan.Source{Read: spec.Read{Topic: "t"}}:                             {},
		&plan.Source{Read: spec.Read{Topic: "t", Bounded: true}}:              {bounded: true},
		&plan.Source{Read: spec.Read{Topic: "t", Table: true}}:                {table: true},
		&plan.Source{Read: spec.Read{Topic: "t", Table: true, Bounded: true}}: {bounded: true, table: true},
	}
	for _, route := range []plan.Route{plan.ByKey, plan.Spread, plan.Broadcast, plan.Gather, plan.Replicate} {
		want[&plan.Shuffle{Route: route}] = kinds{shuffle: true}
	}
	for operator, want := range want {
		s := (&plan.Plan{Ops: []*plan.Op{{Name: "op", Spec: operator}}}).Manifest(1).Steps["op"]
		if got := (kinds{s.IsShuffle(), s.IsGrouping(), s.IsStatefulDoFn(), s.IsBounded(), s.IsTable()}); got != want {
			t.Errorf("a %q is taken for %+v, want %+v", s.Kind, got, want)
		}
	}
}

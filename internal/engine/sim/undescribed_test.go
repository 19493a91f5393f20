package sim_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

func init() {
	for _, f := range []any{asLine1, asLine2, asPair} {
		beam.RegisterFunction(f)
	}
	beam.RegisterType(reflect.TypeFor[line1]())
	beam.RegisterType(reflect.TypeFor[line2]())
}

func asLine1(v string) (string, line1) { return v, line1{Count: 1} }
func asLine2(v string) (string, line2) { return v, line2{Count: 1} }

func asPair(v string) (string, weir.KV[string, line1]) {
	return v, weir.KV[string, line1]{Key: v, Value: line1{Count: 1}}
}

var _ = weir.MapFn(func(v string) (weir.KV[string, line1], error) { return weir.KV[string, line1]{}, nil }) // That registers its coder.

// undescribed takes from the manifests what the first release did not store.
func undescribed(t *testing.T, s sim.Snapshot) sim.Snapshot {
	for _, slot := range s.Slots {
		for i, e := range slot.Changelog {
			if string(e.Key) != string(wire.ManifestKey()) {
				continue
			}
			m, err := wire.ParseManifest(e.Value[1:])
			must(t, err)
			for name, step := range m.Steps {
				step.Exact = nil
				m.Steps[name] = step
			}
			m.Exact = false
			slot.Changelog[i].Value = wire.AppendChange(nil, m.Encode())
		}
	}
	return s
}

func TestAChangeThatAnOldManifestCannotShowIsRefusedBeforeAnythingIsStored(t *testing.T) {
	coGrouping := func(toLine any) sim.Config {
		return sim.Config{Harness: inProcess, Slots: 1, Plan: planned(t, func(s beam.Scope) {
			values := beam.WindowInto(s, beamwindow.NewFixedWindows(time.Hour), topicValues(s, "in"))
			beam.CoGroupByKey(s.Scope("Both"), beam.ParDo(s, oneKey, values), beam.ParDo(s, toLine, values))
			beam.GroupByKey(s.Scope("Pairs"), beam.ParDo(s, asPair, values))
		})}
	}
	// changedPair has the same plain descriptions, as a type that keeps its name has.
	changedPair := coGrouping(asLine1)
	changedPair.Plan.DescribeTypes(plan.Types{Names: map[string]string{}, Exact: map[string]string{
		valuesOf(t, changedPair.Plan, "Pairs/CoGBK"): "weir.KV<string_utf8, {Count uint16(int16), Price float, Note string}>",
	}})
	old := world{t, sim.New(coGrouping(asLine1))}
	old.produce("in", 0, 1, "a")
	old.ticks(1)
	stored := undescribed(t, old.Snapshot())
	resume := func(cfg sim.Config) *sim.Cluster {
		c, err := sim.Resume(cfg, stored)
		must(t, err)
		return c
	}

	for step, changed := range map[string]sim.Config{"Both/CoGBK/gbk": coGrouping(asLine2), "Pairs/CoGBK": changedPair} {
		c := resume(changed)
		startErr := c.Settle(t.Context())
		_, rescaleErr := resume(coGrouping(asLine1)).Deploy(t.Context(), sim.Change{Plan: changed.Plan, Slots: 2})
		for _, err := range []error{startErr, rescaleErr} {
			wantError(t, err, `the values of the step "`+step+`" do not have this pipeline's type (a struct was stored with 2 fields, and now has 3)`)
			wantError(t, err, "start the earlier pipeline once with this release")
			if _, refused := errors.AsType[*migrate.Refusal](err); !refused {
				t.Errorf("%v is no refusal", err)
			}
		}
		if diff := cmp.Diff(stored.Slots, c.Snapshot().Slots); diff != "" {
			t.Errorf("the refused start has changed the state:\n%s", diff)
		}
	}

	advised := world{t, resume(coGrouping(asLine1))}
	advised.produce("in", 0, 2, "a")
	advised.ticks(1)
	_, err := advised.Deploy(t.Context(), sim.Change{Plan: coGrouping(asLine2).Plan, Slots: 1})
	if must(t, err); advised.Migrations != 1 {
		t.Error("the values were not converted once their type was recorded")
	}
}

func valuesOf(t *testing.T, p *plan.Plan, grouping string) string {
	pair := schema.ParseElement(p.Manifest(1).Steps[grouping].Coder)
	if pair.Kind != schema.Pair {
		t.Fatalf("%s has the coder %q", grouping, pair.Text)
	}
	return pair.Parts[1].Text
}

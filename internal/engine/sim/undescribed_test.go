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
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

func init() {
	for _, f := range []any{asLine1, asLine2, asPair, asWiderPair} {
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

func asWiderPair(v string) (string, weir.KV[string, line2]) { return v, weir.KV[string, line2]{Key: v} }

// These register the pairs' coders.
var (
	_ = weir.MapFn(func(string) (weir.KV[string, line1], error) { return weir.KV[string, line1]{}, nil })
	_ = weir.MapFn(func(string) (weir.KV[string, line2], error) { return weir.KV[string, line2]{}, nil })
)

// undescribed takes from the manifests what the first release did not store, and leaves them with a plan's
// descriptions of coders. Those are the same for a type that has changed and kept its name.
func undescribed(t *testing.T, s sim.Snapshot, like *plan.Plan) sim.Snapshot {
	for _, slot := range s.Slots {
		for i, e := range slot.Changelog {
			if string(e.Key) != string(wire.ManifestKey()) {
				continue
			}
			m, err := wire.ParseManifest(e.Value[1:])
			must(t, err)
			for name, step := range m.Steps {
				step.Exact, step.Coder = nil, like.Manifest(1).Steps[name].Coder
				m.Steps[name] = step
			}
			m.Exact = false
			slot.Changelog[i].Value = wire.AppendChange(nil, m.Encode())
		}
	}
	return s
}

func TestAChangeThatAnOldManifestCannotShowIsRefusedBeforeAnythingIsStored(t *testing.T) {
	coGrouping := func(toLine, toPair any) sim.Config {
		return sim.Config{Harness: inProcess, Slots: 1, Plan: planned(t, func(s beam.Scope) {
			values := beam.WindowInto(s, beamwindow.NewFixedWindows(time.Hour), topicValues(s, "in"))
			beam.CoGroupByKey(s.Scope("Both"), beam.ParDo(s, oneKey, values), beam.ParDo(s, toLine, values))
			beam.GroupByKey(s.Scope("Pairs"), beam.ParDo(s, toPair, values))
		})}
	}
	old := world{t, sim.New(coGrouping(asLine1, asPair))}
	old.produce("in", 0, 1, "a")
	old.ticks(1)
	var stored sim.Snapshot
	resume := func(cfg sim.Config) *sim.Cluster {
		c, err := sim.Resume(cfg, stored)
		must(t, err)
		return c
	}

	for step, changed := range map[string]sim.Config{"Both/CoGBK/gbk": coGrouping(asLine2, asPair), "Pairs/CoGBK": coGrouping(asLine1, asWiderPair)} {
		stored = undescribed(t, old.Snapshot(), changed.Plan)
		c := resume(changed)
		startErr := c.Settle(t.Context())
		_, rescaleErr := resume(coGrouping(asLine1, asPair)).Deploy(t.Context(), sim.Change{Plan: changed.Plan, Slots: 2})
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

	stored = undescribed(t, old.Snapshot(), old.Config.Plan)
	advised := world{t, resume(coGrouping(asLine1, asPair))}
	advised.produce("in", 0, 2, "a")
	advised.ticks(1)
	_, err := advised.Deploy(t.Context(), sim.Change{Plan: coGrouping(asLine2, asPair).Plan, Slots: 1})
	if must(t, err); advised.Migrations != 1 {
		t.Error("the values were not converted once their type was recorded")
	}
}

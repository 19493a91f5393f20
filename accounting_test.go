package weir_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weirstream/weir"
)

type traced struct{ value, origin string }

// ledger is where the elements of one step went.
type ledger struct {
	outputs []traced
	failed  []string
	dropped int
}

func expectedLedger(name, kind string, inputs []traced) (l ledger) {
	for _, in := range inputs {
		outputs, ok := outcome(kind, in.value)
		switch {
		case !ok:
			l.failed = append(l.failed, fmt.Sprintf("%s: %s from %s", name, in.value, in.origin))
		case len(outputs) == 0:
			l.dropped++
		}
		for _, out := range outputs {
			l.outputs = append(l.outputs, traced{out, in.origin})
		}
	}
	return l
}

func outcome(kind, in string) (outputs []string, ok bool) {
	defer func() {
		if recover() != nil || !ok {
			outputs, ok = nil, false
		}
	}()
	switch kind {
	case "reshuffle":
		return []string{in}, true
	case "map":
		out, err := luckyMap(in)
		return []string{out}, err == nil
	case "filter":
		keep, err := luckyFilter(in)
		return slices.DeleteFunc([]string{in}, func(string) bool { return !keep }), err == nil
	}
	outputs, err := luckyFlatMap(in)
	return outputs, err == nil
}

var anyOrder = cmp.Options{cmpopts.SortSlices(func(a, b string) bool { return a < b }), cmpopts.EquateEmpty()}

func TestEveryElementIsAccountedForOnceAtEachStep(t *testing.T) {
	j := newJob(t)
	var checks []func()
	var total ledger
	for seed := range uint64(40) {
		c := newRandomChain(seed, "map", "flat_map", "filter", "struct", "adapted", "origin", "reshuffle")
		composers := c.build(j.root.Scope(fmt.Sprint("seed ", seed)))

		var current []traced
		for _, in := range c.Inputs {
			current = append(current, traced{in, "nowhere"})
		}
		var failed []string
		for i, kind := range c.Links {
			if kind == "origin" {
				for k, e := range current {
					current[k].origin = "<" + e.value + ">"
				}
				continue
			}
			l := expectedLedger(linkName(i, kind), kind, current)
			current, failed = l.outputs, append(failed, l.failed...)
			total.failed, total.dropped = append(total.failed, l.failed...), total.dropped+l.dropped

			var want []string
			for _, e := range current {
				want = append(want, e.value)
			}
			outputs := collect[string](j, composers[i+1].Result().Output)
			checks = append(checks, func() {
				if diff := cmp.Diff(want, outputs.values(), anyOrder); diff != "" {
					t.Errorf("seed %d, outputs of link %d of %q (-want +got):\n%s", seed, i, c.Links, diff)
				}
			})
		}
		failures := collect[weir.Failure](j, composers[len(c.Links)].Result().Failures)
		checks = append(checks, func() {
			var got []string
			for _, f := range failures.values() {
				if !f.HasOrigin {
					f.OriginElement = "nowhere"
				}
				got = append(got, fmt.Sprintf("%s: %s from %s", f.PipelineStep, f.InputElement, f.OriginElement))
			}
			if diff := cmp.Diff(failed, got, anyOrder); diff != "" {
				t.Errorf("seed %d, failures of %q (-want +got):\n%s", seed, c.Links, diff)
			}
		})
	}
	if len(total.failed) < 100 || total.dropped < 100 {
		t.Fatalf("the seeds give only %d failures and %d drops", len(total.failed), total.dropped)
	}

	j.run()
	for _, check := range checks {
		check()
	}
}

//go:build streams

package weirtest_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// TestKafkaStreams runs the same scenarios on Kafka Streams' TopologyTestDriver and on a Driver.
func TestKafkaStreams(t *testing.T) {
	random, small := randomScenarios(), slices.Concat(differences, agreements)
	var scenarios []scenario
	for _, sc := range random {
		scenarios = append(scenarios, sc.withWholeSpan())
	}
	for _, p := range small {
		scenarios = append(scenarios, p.scenario)
	}
	outcomes := runOnKafkaStreams(t, scenarios)

	compared := census{}
	for seed, sc := range random {
		want := sc.inWeirsTerms(outcomes[seed])
		compared.add(sc, want)
		t.Run(fmt.Sprintf("agrees/seed=%d", seed), func(t *testing.T) {
			if diff := diffAsMultisets(want.lines(), runOnWeir(t, sc).lines()); diff != "" {
				t.Errorf("%s %s, span %d to %d, grace %d, watermarks %s (-Kafka Streams +Weir):\n%s",
					sc.Keep, sc.Operation, sc.Earliest, sc.Latest, sc.Grace, sc.watermarks, diff)
			}
		})
	}
	compared.check(t)

	for i, p := range small {
		t.Run("pinned/"+p.name, func(t *testing.T) {
			if diff := diffAsMultisets(p.streams, outcomes[len(random)+i].lines()); diff != "" {
				t.Errorf("Kafka Streams (-want +got):\n%s", diff)
			}
			if diff := diffAsMultisets(p.weir, runOnWeir(t, p.scenario).lines()); diff != "" {
				t.Errorf("Weir (-want +got):\n%s", diff)
			}
		})
	}
}

func diffAsMultisets(want, got []string) string {
	return cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty())
}

// withWholeSpan gives Kafka Streams the further grace that it needs to keep every partner, if the span does not reach both ways.
// No random element is late, so that changes nothing else. See "a span that starts at zero" among the differences.
func (sc scenario) withWholeSpan() scenario {
	if sc.Operation == streamJoin {
		sc.Grace += max(0, sc.Earliest+1, 1-sc.Latest)
	}
	return sc
}

// inWeirsTerms applies two of the differences to the outcome of a join on Kafka Streams:
// an element that is in a pair is not also unmatched, and an unmatched one has the time at which its span closed.
func (sc scenario) inWeirsTerms(o outcome) outcome {
	if sc.Operation != streamJoin {
		return o
	}
	paired := map[string]bool{}
	for _, out := range o.Outputs {
		if left, right := out.sides(); left != none && right != none {
			paired[left], paired[right] = true, true
		}
	}
	_, lateness := sc.tolerances()
	var outputs []output
	for _, out := range o.Outputs {
		switch left, right := out.sides(); {
		case right == none && paired[left], left == none && paired[right]:
			continue
		case right == none:
			out.Time += max(sc.Latest, 0) + lateness
		case left == none:
			out.Time += max(-sc.Earliest, 0) + lateness
		}
		outputs = append(outputs, out)
	}
	o.Outputs = outputs
	return o
}

// census counts the compared outputs by kind, since two sides that give nothing agree too.
type census map[string]int

func (c census) add(sc scenario, o outcome) {
	for _, out := range o.Outputs {
		left, right := out.sides()
		kind := "pairs"
		switch {
		case right == none:
			kind = "only left"
		case left == none:
			kind = "only right"
		case sc.Operation == streamJoin && slices.Contains([]int64{sc.Earliest, sc.Latest}, timeIn(right)-timeIn(left)):
			c["join: pairs on an edge"]++
		}
		c[fmt.Sprintf("%s: %s", sc.Operation, kind)]++
	}
}

func (c census) check(t *testing.T) {
	t.Helper()
	least := map[string]int{
		"join: pairs": 5000, "join: pairs on an edge": 1000, "join: only left": 500, "join: only right": 250,
		"table: pairs": 150, "table: only left": 30,
		"global table: pairs": 150, "global table: only left": 30,
		"versioned table: pairs": 150, "versioned table: only left": 30,
	}
	for _, kind := range slices.Sorted(maps.Keys(least)) {
		t.Logf("%s: %d", kind, c[kind])
		if c[kind] < least[kind] {
			t.Errorf("the random scenarios give %d of %q, too few for a comparison; want at least %d", c[kind], kind, least[kind])
		}
	}
}

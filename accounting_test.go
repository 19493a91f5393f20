package weir_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weirstream/weir"
)

// A small language of chains over strings. What a step does with an element
// depends on a checksum of both, so any program can tell what should happen.
// testdata/asgarde_chains.py is the same language on Asgarde.

var errUnlucky = errors.New("unlucky")

func luck(kind, s string) (int, error) {
	switch n := int(crc32.ChecksumIEEE([]byte(kind+s)) % 11); n {
	case 0:
		return 0, errUnlucky
	case 1:
		panic("very unlucky")
	default:
		return n, nil
	}
}

func luckyMap(s string) (string, error) {
	_, err := luck("map", s)
	return s + "m", err
}

func luckyFlatMap(s string) ([]string, error) {
	n, err := luck("flat_map", s)
	out := []string{s + ".partial"}
	if err == nil {
		out = nil
	}
	for i := range n % 4 {
		out = append(out, s+"."+strconv.Itoa(i))
	}
	return out, err
}

func luckyFilter(s string) (bool, error) {
	n, err := luck("filter", s)
	return n%4 != 0, err
}

// luckyEmit is luckyFlatMap as a Beam function, which has already emitted when it fails.
func luckyEmit(s string, emit func(string)) error {
	outputs, err := luckyFlatMap(s)
	for _, out := range outputs {
		emit(out)
	}
	return err
}

type luckyStruct struct{}

func (*luckyStruct) Process(_ context.Context, s string, emit func(string)) error {
	return luckyEmit(s, emit)
}

var (
	luckySteps = map[string]weir.Step[string, string]{
		"map": weir.MapFn(luckyMap), "flat_map": weir.FlatMapFn(luckyFlatMap), "filter": weir.FilterFn(luckyFilter),
		"struct": weir.StructFn[*luckyStruct]()(&luckyStruct{}), "adapted": weir.AdaptFn[string, string](luckyEmit),
	}
	bracketed = weir.OriginFn(func(s string) string { return "<" + s + ">" })
)

type randomChain struct {
	Inputs []string `json:"inputs"`
	// Links are the kinds of the steps, and "origin" and "reshuffle" for those calls.
	Links []string `json:"links"`
}

func newRandomChain(seed uint64, kinds ...string) randomChain {
	r := rand.New(rand.NewPCG(seed, 0))
	c := randomChain{Inputs: []string{}, Links: []string{}}
	for range r.IntN(60) {
		c.Inputs = append(c.Inputs, strconv.Itoa(r.IntN(200))) // Some repeat.
	}
	for range r.IntN(9) {
		c.Links = append(c.Links, kinds[r.IntN(len(kinds))])
	}
	return c
}

func linkName(i int, kind string) string { return kind + " " + strconv.Itoa(i) }

// build returns the composer after each link, and first the one before any.
func (c randomChain) build(s beam.Scope) []weir.Composer[string] {
	all := []weir.Composer[string]{weir.Of[string](s, beam.CreateList(s, c.Inputs))}
	for i, kind := range c.Links {
		next := all[i]
		switch kind {
		case "origin":
			next = next.WithOrigin(bracketed)
		case "reshuffle":
			next = next.Reshuffle(linkName(i, kind))
		default:
			next = weir.Apply(next, linkName(i, kind), luckySteps[kind])
		}
		all = append(all, next)
	}
	return all
}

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

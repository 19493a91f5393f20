package weir_test

import (
	"context"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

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

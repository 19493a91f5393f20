package dofn

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/codec"
)

// A negative number cannot be merged, and the merge has changed its argument by the time that it finds one.
func mergeNumbers(a, b beam.T) beam.T {
	into := a.([]int64)
	for _, n := range b.([]int64) {
		into = append(into, n)
		into[0], into[len(into)-1] = n, into[0]
	}
	if slices.Min(into) < 0 {
		clear(into)
		clear(b.([]int64))
		panic("negative")
	}
	return into
}

func newCombiner(t *testing.T) (*Combiner, func(error)) {
	WrapPartial = func(p Partial) beam.U { return p }
	Aggregators[t.Name()] = Aggregator{Key: reflect.TypeFor[string](), Accumulator: reflect.TypeFor[[]int64](), Merge: mergeNumbers}
	c := &Combiner{Aggregate{Aggregator: t.Name()}}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(c.Setup())
	return c, must
}

func TestAGroupWithVeryManyBadElementsStaysSmallAndHasItsResult(t *testing.T) {
	c, must := newCombiner(t)
	var group Partial
	for n := range int64(mostShares + 110) {
		_, p, err := c.pack(nil, "key", []int64{n - mostShares - 100})
		must(err)
		group = c.Merge(group, p.(Partial))
	}
	var apart uint64
	for _, s := range group.apart {
		apart += s.count
	}
	if group.count != 10 || apart != mostShares+100 || len(group.apart) >= mostShares {
		t.Errorf("the result has %d elements, and %d others are in %d shares", group.count, apart, len(group.apart))
	}
}

func TestAnOriginThatDoesNotFitBesideItsAccumulatorIsLeftOut(t *testing.T) {
	half := make([]byte, codec.MostBytes/2+1)
	p, err := DecodePartial(Partial{share: share{count: 1, history: [][]byte{half}, encodedOrigin: half}}.Encode())
	if err != nil || p.count != 1 || len(p.history[0]) != len(half) || len(p.encodedOrigin) > 0 {
		t.Errorf("it has an origin of %d bytes: %v", len(p.encodedOrigin), err)
	}
}

func TestEveryElementIsInOneShareHoweverAGroupIsMerged(t *testing.T) {
	c, must := newCombiner(t)
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		var good, bad []int64
		partials := make([]Partial, 1+r.IntN(5))
		add := func(to *Partial, p Partial) {
			*to = c.Merge(*to, p)
			if r.IntN(500) == 0 {
				var err error
				*to, err = DecodePartial(to.Encode())
				must(err)
			}
		}
		for n := range int64(800) {
			if r.IntN(300) == 0 || n < int64(seed%2*20) {
				n, bad = -n-1, append(bad, -n-1)
			} else {
				good = append(good, n)
			}
			_, p, err := c.pack(nil, "key", []int64{n})
			must(err)
			add(&partials[r.IntN(len(partials))], p.(Partial))
		}
		var all Partial
		for _, p := range partials {
			add(&all, p)
		}

		var got [2][]int64
		for i, s := range all.shares() {
			value, err := c.open(s)
			must(err)
			got[min(i, 1)] = append(got[min(i, 1)], value.([]int64)...)
			if int(s.count) != len(value.([]int64)) || i > 0 && len(s.cause) == 0 {
				t.Fatalf("seed %d: a share of %d elements counts %d, and has the cause %q", seed, len(value.([]int64)), s.count, s.cause)
			}
		}
		for i, want := range [][]int64{good, bad} {
			if !slices.Equal(slices.Sorted(slices.Values(got[i])), slices.Sorted(slices.Values(want))) {
				t.Errorf("seed %d: the result has %d of %d good elements, and %d are apart for %d bad ones", seed, len(got[0]), len(good), len(got[1]), len(bad))
			}
		}
	}
}

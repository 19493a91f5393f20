package weir_test

import (
	"errors"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
)

var (
	keyOf    = weir.OriginFn(func(kv weir.KV[string, string]) string { return kv.Key + "=" + kv.Value })
	toLength = weir.MapFn(func(kv weir.KV[string, string]) (weir.KV[string, int], error) {
		if len(kv.Value) == 1 {
			return weir.KV[string, int]{}, errors.New("only an initial")
		}
		return weir.KV[string, int]{Key: kv.Key, Value: len(kv.Value)}, nil
	})
	sumOfPair = weir.MapFn(func(kv weir.KV[string, []int]) (int, error) { return kv.Value[0] + kv.Value[1], nil })
	sealValue = weir.MapFn(func(s string) (weir.KV[string, sealed], error) {
		return weir.KV[string, sealed]{Key: "k", Value: sealed{s}}, nil
	})
	toNilValue  = giving(weir.KV[string, *basket]{Key: "k"})
	unsealValue = weir.MapFn(func(kv weir.KV[string, sealed]) (string, error) { return kv.Value.text, nil })
)

func TestChainGoesFromKVsThroughAGroupByKey(t *testing.T) {
	j := newJob(t)
	pairs := beam.ParDo(j.root, byInitial, beam.Create(j.root, "apple", "apricot", "bean", "c"))
	lengths := weir.ResultKV(weir.Apply(weir.OfKV[string, string](j.root, pairs).WithOrigin(keyOf), "Length", toLength))
	groups := weir.OfGroups[string, int](j.root, beam.GroupByKey(j.root, lengths.Output))
	sums, sumFailures := collectResult(j, weir.Apply(groups, "Sum", sumOfPair))
	lengthFailures := collect[weir.Failure](j, lengths.Failures)
	j.run()

	sums.want(12)
	wantFailures(lengthFailures, `Length({"Key":"c","Value":"c"}) from c=c`)
	wantFailures(sumFailures, `Sum({"Key":"b","Value":[4]})`)
}

// No step declares weir.KV[int, float64], so Beam does not know the type.
func TestKeyedChainWithoutStepsPassesItsInputOn(t *testing.T) {
	j := newJob(t)
	in := weir.OfKV[int, float64](j.root, beam.AddFixedKey(j.root, beam.Create(j.root, 1.5))).Reshuffle("Spread")
	result := weir.ResultKV(in)
	output, failures := collect[float64](j, beam.DropKey(j.root, result.Output)), collect[weir.Failure](j, result.Failures)
	j.run()

	output.want(1.5)
	wantFailures(failures)
	if weir.ResultKV(in) != result {
		t.Error("a second ResultKV made new collections")
	}
}

func TestValueOfAKVKeepsItsCoderInAShuffle(t *testing.T) {
	j := newJob(t)
	shuffled := weir.Apply(start(j, "secret"), "Seal", sealValue).Reshuffle("Spread")
	output, _ := collectResult(j, weir.Apply(shuffled, "Unseal", unsealValue))
	j.run()

	output.want("secret")
}

func TestNilInAKVIsAFailure(t *testing.T) {
	j := newJob(t)
	result := weir.ResultKV(weir.Apply(start(j, "a"), "Pair", toNilValue))
	keys, failures := collect[string](j, beam.DropValue(j.root, result.Output)), collect[weir.Failure](j, result.Failures)
	j.run()

	keys.want()
	wantFailures(failures, "Pair(a)")
}

func TestWrongStartNamesTheRightOne(t *testing.T) {
	j := newJob(t)
	lines := beam.Create(j.root, "a")
	pairs := beam.AddFixedKey(j.root, lines)
	groups := beam.GroupByKey(j.root, pairs)

	wantPanic(t, func() { weir.Of[weir.KV[int, string]](j.root, pairs) }, "start with weir.OfKV[int, string]")
	wantPanic(t, func() { weir.OfKV[int, string](j.root, groups) }, "start with weir.OfGroups[int, string]")
	wantPanic(t, func() { weir.OfGroups[int, int](j.root, groups) }, "OfGroups[int, int]: ", "start with weir.OfGroups[int, string]")
	wantPanic(t, func() { weir.OfKV[int, string](j.root, lines) }, "start with weir.Of[string]")
	wantPanic(t, func() { weir.OfGroups[int, string](j.root, beam.CoGroupByKey(j.root, pairs, pairs)) }, "with a ParDo first")
}

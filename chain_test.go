package weir_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weirstream/weir"
)

var (
	sealedText = weir.OriginFn(func(s sealed) string { return s.text })
	unseal     = weir.FlatMapFn(func(s sealed) ([]string, error) { return strings.Fields(s.text), nil })
	spoil      = weir.FilterFn(func(b *basket) (bool, error) {
		if b.Items[0] = "spoilt"; len(b.Items) > 1 {
			return false, errors.New("too heavy")
		}
		return true, nil
	})
	adaptedSpoil = weir.AdaptFn[*basket, int](func(b *basket) int { b.Items[0] = "spoilt"; return 0 })
)

func TestOriginSurvivesAReshuffleWithItsOwnCoder(t *testing.T) {
	j := newJob(t)
	in := start(j, sealed{"x 5"}, sealed{"0 4"}).WithOrigin(sealedText).Reshuffle("Before")
	each := weir.Apply(in, "Unseal", unseal).Reshuffle("Between").Reshuffle("Again")
	eachOutput, _ := collectResult(j, each)
	numbers := weir.Apply(each, "Number", number).Reshuffle("Later")
	output, failures := collectResult(j, weir.Apply(numbers, "Divide", divide).Reshuffle("After"))
	j.run()

	eachOutput.want("x", "5", "0", "4")
	output.want(20, 25)
	wantFailures(failures, "Number(x) from x 5", "Divide(0) from 0 4")
}

func TestOriginCanStartAnewOrEndAfterAReshuffle(t *testing.T) {
	j := newJob(t)
	each := weir.Apply(start(j, "x 1").WithOrigin(verbatim), "Words", words).Reshuffle("Spread")
	_, anew := collectResult(j, weir.Apply(each.WithOrigin(verbatim), "Anew", number))
	_, ended := collectResult(j, weir.Apply(each.WithoutOrigin(), "Ended", number))
	j.run()

	wantFailures(anew, "Anew(x) from x")
	wantFailures(ended, "Ended(x)")
}

func TestCopiedOriginIsOutOfTheStepsReach(t *testing.T) {
	j := newJob(t)
	in := start(j, &basket{Items: []string{"tea"}}, &basket{Items: []string{"jam", "ham"}}).WithCopiedOrigin(contents)
	gifts := weir.Apply(weir.Apply(in, "Spoil", spoil), "AddGift", addGift)
	_, failures := collectResult(j, weir.Apply(gifts, "Divide", divide))
	_, adaptedFailures := collectResult(j, weir.Apply(weir.Apply(in, "Adapted", adaptedSpoil), "Other", divide))
	j.run()

	wantFailures(failures, `Spoil({"Items":["jam","ham"]}) from jam+ham`, "Divide(0) from tea")
	wantFailures(adaptedFailures, "Other(0) from tea", "Other(0) from jam+ham")
}

func TestComposersThatEndAtOneStepShareTheirResult(t *testing.T) {
	end := arithmetic(start(newJob(t), "2"))
	if first := end.With().Result(); end.Result() != first || end.WithOrigin(hashNumber).Result() != first {
		t.Error("a second Result made new collections")
	}
}

func TestReshuffleSharesTheNamesOfTheChain(t *testing.T) {
	in := start(newJob(t), "2")
	wantRefused(t, in.Reshuffle("Step"), number, "earlier step")
	wantPanic(t, func() { in.Reshuffle("weir.Failures") }, `step "weir.Failures"`, "kept for Weir's own")
}

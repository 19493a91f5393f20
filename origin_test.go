package weir_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
)

type basket struct{ Items []string }

var (
	hashNumber = weir.OriginFn(func(n int) string { return fmt.Sprint("#", n) })

	// counted leaves a file for each call, which a worker in another process can do too.
	counted = weir.OriginFn(func(s string) string {
		if _, err := os.MkdirTemp(os.Getenv("WEIR_TEST_ORIGIN_CALLS"), ""); err != nil {
			panic(err)
		}
		return s
	})
	brokenMask = weir.OriginFn(func(s string) string { panic("cannot mask " + s) })

	contents = weir.OriginFn(func(b *basket) string { return strings.Join(b.Items, "+") })
	addGift  = weir.MapFn(func(b *basket) (int, error) { b.Items = append(b.Items, "gift"); return 0, nil })

	reject = weir.FilterFn(func(string) (bool, error) { return false, errors.New("rejected") })
)

func TestFailuresCarryTheElementThatEnteredTheFlow(t *testing.T) {
	j := newJob(t)
	output, failures := collectResult(j, arithmetic(start(j, "8!", "x 4 0", "-2 y 3").WithOrigin(verbatim)))
	j.run()

	output.want(25)
	wantFailures(failures,
		"Words(8!) from 8!",
		"Number(x) from x 4 0", "Divide(0) from x 4 0",
		"Even(-2) from -2 y 3", "Number(y) from -2 y 3")
}

func TestFailuresOfEarlierStepsHaveNoOrigin(t *testing.T) {
	j := newJob(t)
	tracked := weir.Apply(start(j, "8!", "x 00"), "Words", words).WithOrigin(verbatim)
	_, failures := collectResult(j, weir.Apply(weir.Apply(tracked, "Number", number), "Divide", divide))
	j.run()

	wantFailures(failures, "Words(8!)", "Number(x) from x", "Divide(0) from 00")
}

func TestSecondWithOriginStartsAnew(t *testing.T) {
	j := newJob(t)
	lines := start(j, "x 0 200 5").WithOrigin(verbatim)
	numbers := weir.Apply(weir.Apply(lines, "Words", words), "Number", number).WithOrigin(hashNumber)
	output, failures := collectResult(j, weir.Apply(weir.Apply(numbers, "First", divide), "Second", divide))
	j.run()

	output.want(5)
	wantFailures(failures, "Number(x) from x 0 200 5", "First(0) from #0", "Second(0) from #200")
}

func TestEmptyOriginIsStillAnOrigin(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, "").WithOrigin(verbatim), "Number", number))
	j.run()

	if f := failures.only(); !f.HasOrigin || f.OriginElement != "" {
		t.Errorf("got %+v, want a tracked, empty origin", f)
	}
}

func TestOriginIsFormattedOnlyForFailures(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("WEIR_TEST_ORIGIN_CALLS", dir)
	j := newJob(t)
	_, failures := collectResult(j, arithmetic(start(j, "2 4", "1 3", "6 x", "8").WithOrigin(counted)))
	j.run()

	wantFailures(failures, "Number(x) from 6 x")
	if calls, err := os.ReadDir(dir); len(calls) != 1 {
		t.Errorf("the origin was formatted %d times, want once (%v)", len(calls), err)
	}
}

func TestPanickingOriginGivesAFallbackAndTheJobGoesOn(t *testing.T) {
	j := newJob(t)
	output, failures := collectResult(j, arithmetic(start(j, "secret 2", "4").WithOrigin(brokenMask)))
	j.run()

	output.want(50, 25)
	wantFailures(failures, "Number(secret) from <origin unavailable: formatting it panicked with string>")
}

func TestOriginIsAReference(t *testing.T) {
	j := newJob(t)
	in := start(j, &basket{Items: []string{"tea"}}).WithOrigin(contents)
	_, failures := collectResult(j, weir.Apply(weir.Apply(in, "AddGift", addGift), "Divide", divide))
	j.run()

	wantFailures(failures, "Divide(0) from tea+gift")
}

func TestOutputHoldsPlainValues(t *testing.T) {
	j := newJob(t)
	tracked := arithmetic(start(j, "2").WithOrigin(verbatim)).Result().Output
	output := collect[int](j, beam.Flatten(j.root, tracked, beam.Create(j.root, 7)))
	j.run()

	output.want(50, 7)
}

func TestTrackedChainCanBeEndedAndContinuedInAnyOrder(t *testing.T) {
	j := newJob(t)
	each := weir.Apply(start(j, "4 x").WithOrigin(verbatim), "Words", words)
	wordOutput, wordFailures := collectResult(j, each)
	numbers := weir.Apply(each, "Number", number)
	_, rejectFailures := collectResult(j, weir.Apply(each, "Reject", reject))
	quotients, quotientFailures := collectResult(j, weir.Apply(numbers, "Divide", divide))
	numberOutput, _ := collectResult(j, numbers)
	j.run()

	wordOutput.want("4", "x")
	numberOutput.want(4)
	quotients.want(25)
	wantFailures(wordFailures)
	wantFailures(rejectFailures, "Reject(4) from 4 x", "Reject(x) from 4 x")
	wantFailures(quotientFailures, "Number(x) from 4 x")
}

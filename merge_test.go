package weir_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

// spell gives the numbers that it knows a word for.
type spell struct{ Words map[int]string }

func (s *spell) Process(_ context.Context, n int, emit func(string)) error {
	if word, ok := s.Words[n]; ok {
		emit(word)
	}
	return nil
}

var (
	spellNumber  = weir.StructFn[*spell]()
	reportNumber = report[int]()
)

func TestABranchRoutesEachElementOnceWithItsOrigin(t *testing.T) {
	j := newJob(t)
	numbers := weir.Apply(start(j, "1", "2", "3", "-4", "x").WithOrigin(verbatim), "Number", number)
	evens, odds := weir.Branch(numbers, "Even", even)
	spelt, unknown := weir.Branch(odds, "Spell", spellNumber(&spell{Words: map[int]string{1: "one"}}))
	gotEvens, gotSpelt, gotUnknown := collect[int](j, evens.Result().Output), collect[string](j, spelt.Result().Output), collect[int](j, unknown.Result().Output)
	weir.Apply(evens.Merge("Both", unknown), "Report", reportNumber)
	failures := collect[weir.Failure](j, weir.Failures(spelt, evens))
	j.run()

	gotEvens.want(2)
	gotSpelt.want("one")
	gotUnknown.want(3)
	wantFailures(failures, "Number(x) from x", "Even(-4) from -4", "Report(2) from 2", "Report(3) from 3")
}

var isShort = weir.FilterFn(func(text string) (bool, error) { return len(text) < 2, nil })

func TestBranchesAndMergesWorkWhereAnOriginStartsAndWithNone(t *testing.T) {
	j := newJob(t)
	short, long := weir.Branch(start(j, "a", "bb").WithOrigin(verbatim), "First", isShort)
	fresh := start(j, "c").WithOrigin(verbatim)
	_, mixed := collectResult(j, weir.Apply(short.Merge("Mixed", fresh, long), "Report", reportText))
	_, unpaired := collectResult(j, weir.Apply(fresh.Merge("Twice", fresh), "Again", reportText))
	yes, no := weir.Branch(start(j, "d", "ee"), "Untracked", isShort)
	rest, _ := collectResult(j, no)
	all, _ := collectResult(j, yes.Merge("All", no))
	j.run()

	wantFailures(mixed, "Report(a) from a", "Report(bb) from bb", "Report(c) from c")
	wantFailures(unpaired, "Again(c) from c", "Again(c) from c")
	rest.want("ee")
	all.want("d", "ee")
}

func TestAMergeHasTheFailuresOfItsChainsOnceAndTheirMasks(t *testing.T) {
	j := newJob(t)
	lines := weir.Apply(start(j, "a bb", "no!"), "Words", words)
	short, long := weir.Branch(lines, "Short", isShort)
	_, failures := collectResult(j, weir.Apply(short.Merge("All", long.With(maskText)), "Report", reportText))
	j.run()

	wantFailures(failures, "Words(no!)", "Report(a…)", "Report(b…)")
}

func TestWhatWouldLoseOriginsOrFailuresIsRefused(t *testing.T) {
	j := newJob(t)
	c := start(j, "a")
	wantPanic(t, func() { c.WithOrigin(verbatim).Merge("M", c) }, `step "M"`, "do not track the same Origin")
	wantPanic(t, func() { c.Merge("M", c.WindowInto("W", minutes)) }, `step "M"`, "give them the same with WindowInto")
	wantPanic(t, func() { weir.Branch(c, "B", dedupeTexts(0)) }, `step "B"`, "one call for each element")
	wantPanic(t, func() { weir.Failures() }, "at least one chain")
	branch := weir.Apply(c, "Branch", words)
	weir.Failures(c)
	wantRefused(t, branch, number, "weir.Failures has already gathered")
}

func init() { register.Function4x0(halveOrFail) }

func halveOrFail(origin []byte, n int, emit func([]byte, int), fail func([]byte, weir.Failure)) {
	switch {
	case n == 0:
		emit([]byte("\xff"), n)
	case n%2 == 0:
		emit(origin, n/2)
	default:
		fail(origin, weir.NewFailure("Halve", n, errors.New("odd")))
	}
}

var halve = weir.TransformWithOrigins[int, int](func(s beam.Scope, _ string, in beam.PCollection) weir.Result {
	output, failures := beam.ParDo2(s, halveOrFail, beam.Reshuffle(s, in))
	return weir.Result{Output: output, Failures: failures}
})

func TestATransformPassesOriginsThrough(t *testing.T) {
	j := newJob(t)
	numbers := weir.Apply(start(j, "+4", "+5", "+0").WithOrigin(verbatim), "Number", number)
	_, failures := collectResult(j, weir.Apply(weir.Apply(numbers, "Halve", halve), "Report", reportNumber))
	halves, untracked := collectResult(j, weir.Apply(start(j, 6, 7), "Untracked", halve))
	result := ptest.RunAndValidate(t, j.pipeline)

	wantFailures(failures, "Report(2) from +4", "Halve(5) from +5", "Halve(0) from <origin unavailable: formatting it panicked with *runtime.TypeAssertionError>")
	halves.want(3)
	wantFailures(untracked, "Halve(7)")
	var counted int64
	for _, c := range result.Metrics().AllMetrics().Counters() {
		if c.Namespace() == "weir.failures" && c.Name() == "Halve" {
			counted += c.Result()
		}
	}
	if counted != 2 {
		t.Errorf("%d of the transform's 2 failures were counted", counted)
	}
	wantRefused(t, numbers, weir.TransformWithOrigins[int, int](func(_ beam.Scope, _ string, in beam.PCollection) weir.Result {
		return weir.Result{Output: in, Failures: in}
	}), "its Failures holds", "KV<[]uint8,weir.Failure>")
}

func TestAMaskOutlastsAMergeAndAJoin(t *testing.T) {
	j := newJob(t)
	both := start(j, "aa").With(weir.DefaultInput()).Merge("Both", start(j, "bb").With(maskText))
	_, merged := collectResult(j, weir.Apply(both, "Report", reportText))
	pairs := weir.Join(start(j, "cc"), start(j, "CC").With(maskText), "Join", joinTexts.Within(0))
	_, joined := collectResult(j, weir.Apply(pairs, "Again", reportText))
	j.run()

	wantFailures(merged, "Report(a…)", "Report(b…)")
	wantFailures(joined, "Again(c…)")
}

var (
	joinTexts = weir.JoinFn(strings.ToLower, strings.ToLower, func(left, right string) (string, error) { return left + right, nil })
	takeNone  = weir.FilterFn(func([]byte) (bool, error) { return false, nil })
	bytesText = weir.OriginFn(func(b []byte) string { return string(b) })
	wipeBytes = weir.MapFn(func(b []byte) (int, error) {
		clear(b)
		return 0, errors.New("wiped")
	})
)

func TestTheRestOfABranchCannotChangeACopiedOrigin(t *testing.T) {
	j := newJob(t)
	_, rest := weir.Branch(start(j, []byte("good")).WithCopiedOrigin(bytesText), "None", takeNone)
	_, failures := collectResult(j, weir.Apply(rest, "Wipe", wipeBytes))
	j.run()

	wantOrigins(failures, "Wipe from good")
}

package weir_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

func init() {
	register.Function1x2(atItsLength)
	register.Function1x1(returnsError)
	register.Function1x0(panics)
}

// arithmetic is a chain with a step of every kind, each of which can fail.
func arithmetic(lines weir.Composer[string]) weir.Composer[int] {
	numbers := weir.Apply(weir.Apply(lines, "Words", words), "Number", number)
	return weir.Apply(weir.Apply(numbers, "Even", even), "Divide", divide)
}

func TestResultIsTheLastOutputAndTheFailuresOfAllSteps(t *testing.T) {
	j := newJob(t)
	output, failures := collectResult(j, arithmetic(start(j, "2 4 4", "", "8!", "x 10 x", "-2", "0 50")))
	j.run()

	output.want(50, 25, 25, 10, 2)
	wantFailures(failures, "Words(8!)", "Number(x)", "Number(x)", "Even(-2)", "Divide(0)")
}

func TestFalseFromAFilterIsNoFailure(t *testing.T) {
	j := newJob(t)
	output, failures := collectResult(j, weir.Apply(start(j, 1, 2, 3), "Even", even))
	j.run()

	output.want(2)
	wantFailures(failures)
}

func TestChainWithoutStepsPassesItsInputOn(t *testing.T) {
	j := newJob(t)
	output, failures := collectResult(j, start(j, "a", "b").WithOrigin(verbatim))
	j.run()

	output.want("a", "b")
	wantFailures(failures)
}

func TestEmptyInputGivesNothing(t *testing.T) {
	j := newJob(t)
	output, failures := collectResult(j, arithmetic(start[string](j)))
	j.run()

	output.want()
	wantFailures(failures)
}

func TestOneStepUnderTwoNamesReportsEach(t *testing.T) {
	j := newJob(t)
	once := weir.Apply(start(j, 0, 200, 5), "First", divide)
	output, failures := collectResult(j, weir.Apply(once, "Second", divide))
	j.run()

	output.want(5)
	wantFailures(failures, "First(0)", "Second(0)")
}

func atItsLength(line string) (beam.EventTime, string) {
	return beam.EventTime(len(line) * 1000), line
}

func TestFailureKeepsTheWindowsAndEventTimeOfItsElement(t *testing.T) {
	for name, tracked := range map[string]bool{"untracked": false, "tracked": true} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			lines := beam.ParDo(j.root, atItsLength, beam.Create(j.root, "0", "2    !", "x 4        "))
			sliding := window.NewSlidingWindows(5*time.Second, 10*time.Second)
			in := weir.Of[string](j.root, beam.WindowInto(j.root, sliding, lines))
			if tracked {
				in = in.WithOrigin(verbatim)
			}
			output, failures := collectResult(j, arithmetic(in))
			j.run()

			var got []record[string]
			for _, r := range failures.records() {
				got = append(got, record[string]{r.Value.PipelineStep, r.EventTime, r.Window})
			}
			wantInAnyOrder(t, got, []record[string]{
				{"Divide", 1000, "[-5000:5000)"}, {"Divide", 1000, "[0:10000)"},
				{"Words", 6000, "[0:10000)"}, {"Words", 6000, "[5000:15000)"},
				{"Number", 11000, "[5000:15000)"}, {"Number", 11000, "[10000:20000)"},
			})
			wantInAnyOrder(t, output.records(), []record[int]{{25, 11000, "[5000:15000)"}, {25, 11000, "[10000:20000)"}})
		})
	}
}

func returnsError(beam.T) error { return errors.New("the sink is down") }

func panics(beam.T) { panic("the sink is down") }

func TestErrorDownstreamFailsTheJobAndIsNotBlamedOnAStep(t *testing.T) {
	chains := map[string]func(weir.Composer[string]) weir.Composer[int]{
		"untracked": arithmetic,
		"tracked":   func(c weir.Composer[string]) weir.Composer[int] { return arithmetic(c.WithOrigin(verbatim)) },
		"one tracked step": func(c weir.Composer[string]) weir.Composer[int] {
			return weir.Apply(c.WithOrigin(verbatim), "Number", number)
		},
	}
	for chainName, build := range chains {
		for sinkName, doFn := range map[string]any{"error": returnsError, "panic": panics} {
			t.Run(chainName+"/"+sinkName, func(t *testing.T) {
				j := newJob(t)
				result := build(start(j, "2")).Result()
				beam.ParDo0(j.root.Scope("Sink"), doFn, result.Output)
				failures := collect[weir.Failure](j, result.Failures)

				message := fmt.Sprint(ptest.Run(j.pipeline))
				wantContains(t, message, "the sink is down")
				if strings.Contains(strings.ReplaceAll(message, `weir: step "Sink/`, ""), "weir: step") {
					t.Errorf("the error blames a step: %s", message)
				}
				wantFailures(failures)
			})
		}
	}
}

func TestErrorInTheSinkOfFailuresFailsTheJob(t *testing.T) {
	j := newJob(t)
	beam.ParDo0(j.root, returnsError, weir.Apply(start(j, "x"), "Number", number).Result().Failures)

	wantContains(t, fmt.Sprint(ptest.Run(j.pipeline)), "the sink is down")
}

var (
	sealedText = weir.OriginFn(func(s sealed) string { return s.text })
	unseal     = weir.FlatMapFn(func(s sealed) ([]string, error) { return strings.Fields(s.text), nil })
	spoil      = weir.FilterFn(func(b *basket) (bool, error) {
		b.Items[0] = "spoilt"
		if len(b.Items) > 1 {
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

// shape is a transform as a runner sees it.
type shape struct {
	Scope, URN      string
	Inputs, Outputs int
}

// shapes returns the primitive transforms that build adds to the scope "Chain".
func shapes(t *testing.T, build func(weir.Composer[string])) []shape {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	build(weir.Of[string](s.Scope("Chain"), beam.Create(s, "2")))
	edges, _, err := p.Build()
	if err != nil {
		t.Fatal(err)
	}
	proto, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}})
	if err != nil {
		t.Fatal(err)
	}
	var found []shape
	transforms := proto.GetComponents().GetTransforms()
	for _, composite := range transforms {
		if !strings.HasPrefix(composite.GetUniqueName(), "Chain/") {
			continue
		}
		for _, id := range composite.GetSubtransforms() {
			leaf := transforms[id]
			found = append(found, shape{composite.GetUniqueName(), leaf.GetSpec().GetUrn(), len(leaf.GetInputs()), len(leaf.GetOutputs())})
		}
	}
	return found
}

func arithmeticShapes(outputsPerStep int) []shape {
	return []shape{
		{"Chain/Words", graphx.URNParDo, 1, outputsPerStep},
		{"Chain/Number", graphx.URNParDo, 1, outputsPerStep},
		{"Chain/Even", graphx.URNParDo, 1, outputsPerStep},
		{"Chain/Divide", graphx.URNParDo, 1, outputsPerStep},
		{"Chain/weir.Failures", graphx.URNFlatten, 4, 1},
	}
}

func TestGraphIsOneNamedParDoAStepAndOneFlatten(t *testing.T) {
	got := shapes(t, func(c weir.Composer[string]) { arithmetic(c).Result() })
	wantInAnyOrder(t, got, arithmeticShapes(2))
}

func TestOriginAddsAnOutputButNoTransform(t *testing.T) {
	got := shapes(t, func(c weir.Composer[string]) { arithmetic(c.WithOrigin(verbatim)).Result() })
	wantInAnyOrder(t, got, arithmeticShapes(3))
}

func TestSecondResultAddsNothing(t *testing.T) {
	got := shapes(t, func(c weir.Composer[string]) {
		end := arithmetic(c)
		end.Result()
		end.Result()
	})
	wantInAnyOrder(t, got, arithmeticShapes(2))
}

package weir_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

func init() { register.Function1x2(byInitial) }

// splitter emits each part until it meets "!" or "?".
type splitter struct {
	Separator string
	calls     []string
}

func (s *splitter) Setup(context.Context) error { s.calls = append(s.calls, "Setup"); return nil }

func (s *splitter) StartBundle() { s.calls = append(s.calls, "StartBundle") }

func (s *splitter) FinishBundle(context.Context) { s.calls = s.calls[:1] }

func (s *splitter) Process(_ context.Context, line string, emit func(string)) error {
	if !slices.Equal(s.calls, []string{"Setup", "StartBundle"}) {
		return fmt.Errorf("Process after %v", s.calls)
	}
	for part := range strings.SplitSeq(line, s.Separator) {
		switch part {
		case "!":
			return errors.New("shouting")
		case "?":
			panic("puzzled")
		}
		emit(part)
	}
	return nil
}

// brittle fails in the lifecycle method that it is told to.
type brittle struct {
	In    string
	Panic bool
}

func (b *brittle) fail(method string) error {
	if b.In != method {
		return nil
	}
	if b.Panic {
		panic("no database")
	}
	return errors.New("no database")
}

func (b *brittle) Setup() error                       { return b.fail("Setup") }
func (b *brittle) StartBundle(context.Context) error  { return b.fail("StartBundle") }
func (b *brittle) FinishBundle(context.Context) error { return b.fail("FinishBundle") }
func (b *brittle) Teardown(context.Context) error     { return b.fail("Teardown") }

func (b *brittle) Process(_ context.Context, in string, emit func(string)) error {
	emit(in)
	return nil
}

type locator struct{}

func (locator) Process(ctx context.Context, in string, emit func(string)) error {
	emit(fmt.Sprint(in, "@", weir.EventTime(ctx).Milliseconds(), weir.Window(ctx)))
	return nil
}

// hoarder wrongly keeps emit for later.
type hoarder struct{ emit func(string) }

func (h *hoarder) Process(_ context.Context, _ string, emit func(string)) error {
	h.emit = emit
	return nil
}

func (h *hoarder) FinishBundle() {
	if h.emit != nil {
		h.emit("late")
	}
}

type unit struct{ Name string }

// labeller has each kind of side input, and more of them than Beam has type variables.
type labeller struct {
	Unit       weir.SideValue[unit]
	Banned     weir.SideIter[string]
	Names      weir.SideMap[string, string]
	A, B, C, D weir.SideValue[int]
	E          weir.SideValue[[]byte]
}

func (l *labeller) Process(_ context.Context, initial string, emit func(string)) error {
	if slices.Contains(slices.Collect(l.Banned.All()), initial) {
		return errors.New("banned")
	}
	u, err := l.Unit.Get()
	d, dErr := l.D.Get()
	e, eErr := l.E.Get()
	for _, name := range l.Names.Get(initial) {
		emit(fmt.Sprint(name, " ", d, string(e), u.Name))
	}
	return errors.Join(err, dErr, eErr)
}

type suffixer struct{ Suffix weir.SideValue[string] }

func (s *suffixer) Process(_ context.Context, in string, emit func(string)) error {
	suffix, err := s.Suffix.Get()
	emit(in + "+" + suffix)
	return err
}

var (
	splitWith  = weir.StructFn[*splitter]()
	newBrittle = weir.StructFn[*brittle]()
	locate     = weir.StructFn[*locator]()(&locator{})
	hoard      = weir.StructFn[*hoarder]()(&hoarder{})
	label      = weir.StructFn[*labeller]()
	addSuffix  = weir.StructFn[*suffixer]()
)

func byInitial(name string) (string, string) { return name[:1], name }

func TestStructStepTakesItsConfigurationAndGivesNoPartialOutput(t *testing.T) {
	j := newJob(t)
	parts := weir.Apply(start(j, "a,b;c", "d,!", "e,?", "f;!,g"), "Commas", splitWith(&splitter{Separator: ","}))
	output, failures := collectResult(j, weir.Apply(parts, "Semicolons", splitWith(&splitter{Separator: ";"})))
	j.run()

	output.want("a", "b", "c", "g")
	wantFailures(failures, "Commas(d,!)", "Commas(e,?)", "Semicolons(f;!)")
}

func TestStructStepsKeepTheOrigin(t *testing.T) {
	j := newJob(t)
	parts := weir.Apply(start(j, "1,x;2", "!", "3,4;!").WithOrigin(verbatim), "Commas", splitWith(&splitter{Separator: ","}))
	smaller := weir.Apply(parts, "Semicolons", splitWith(&splitter{Separator: ";"}))
	partOutput, _ := collectResult(j, parts)
	output, failures := collectResult(j, weir.Apply(smaller, "Number", number))
	j.run()

	partOutput.want("1", "x;2", "3", "4;!")
	output.want(1, 2, 3)
	wantFailures(failures, "Commas(!) from !", "Semicolons(4;!) from 3,4;!", "Number(x) from 1,x;2")
}

func TestLifecycleErrorFailsTheJobAndNamesTheStep(t *testing.T) {
	for _, step := range []brittle{{In: "Setup"}, {In: "StartBundle"}, {In: "FinishBundle"}, {In: "FinishBundle", Panic: true}} {
		t.Run(fmt.Sprint(step), func(t *testing.T) {
			j := newJob(t)
			weir.Apply(start(j, "a"), "Store", newBrittle(&step)).Result()

			message := strings.ReplaceAll(fmt.Sprint(ptest.Run(j.pipeline)), `\`, "")
			wantContains(t, message, `step "Store": `+step.In+": ", "no database")
		})
	}
}

func TestEmitAfterProcessFailsTheJob(t *testing.T) {
	j := newJob(t)
	weir.Apply(start(j, "a"), "Hoard", hoard).Result()

	wantContains(t, fmt.Sprint(ptest.Run(j.pipeline)), "Hoard", "emit was called after Process had returned")
}

func TestErrorAfterAStructStepIsNotBlamedOnIt(t *testing.T) {
	j := newJob(t)
	result := weir.Apply(start(j, "a"), "Locate", locate).Result()
	beam.ParDo0(j.root, returnsError, result.Output)
	failures := collect[weir.Failure](j, result.Failures)

	wantContains(t, fmt.Sprint(ptest.Run(j.pipeline)), "the sink is down")
	wantFailures(failures)
}

// windowed puts each line at the second that is its length.
func windowed(j job, fn *window.Fn, lines ...string) beam.PCollection {
	return beam.WindowInto(j.root, fn, beam.ParDo(j.root, atItsLength, beam.CreateList(j.root, lines)))
}

func TestStructStepSeesEventTimeAndEachWindow(t *testing.T) {
	j := newJob(t)
	lines := windowed(j, window.NewSlidingWindows(5*time.Second, 10*time.Second), "ab")
	output, _ := collectResult(j, weir.Apply(weir.Of[string](j.root, lines), "Locate", locate))
	j.run()

	wantInAnyOrder(t, output.records(), []record[string]{
		{"ab@2000 [-5000:5000)", 2000, "[-5000:5000)"},
		{"ab@2000 [0:10000)", 2000, "[0:10000)"},
	})
}

func TestSideInputsOfEachKindWorkWithTheOrigin(t *testing.T) {
	j := newJob(t)
	one := weir.SideValue[int]{From: beam.Create(j.root, 1)}
	step := label(&labeller{
		Unit:   weir.SideValue[unit]{From: beam.Create(j.root, unit{"kg"})},
		Banned: weir.SideIter[string]{From: beam.Create(j.root, "x", "y")},
		Names:  weir.SideMap[string, string]{From: beam.ParDo(j.root, byInitial, beam.Create(j.root, "apple", "apricot", "bean"))},
		A:      one, B: one, C: one,
		D: weir.SideValue[int]{From: beam.Create(j.root, 4)},
		E: weir.SideValue[[]byte]{From: beam.Create(j.root, []byte("~"))},
	})
	initials := weir.Apply(start(j, "a y", "b c").WithOrigin(verbatim), "Words", words)
	labels := weir.Apply(initials, "Label", step)
	output, _ := collectResult(j, labels)
	_, failures := collectResult(j, weir.Apply(labels, "Reject", reject))
	j.run()

	output.want("apple 4~kg", "apricot 4~kg", "bean 4~kg")
	wantFailures(failures, "Label(y) from a y",
		"Reject(apple 4~kg) from a y", "Reject(apricot 4~kg) from a y", "Reject(bean 4~kg) from b c")
}

func TestSideValueFollowsTheWindowAndMustBeSingle(t *testing.T) {
	j := newJob(t)
	fixed := window.NewFixedWindows(2 * time.Second)
	step := addSuffix(&suffixer{Suffix: weir.SideValue[string]{From: windowed(j, fixed, "1", "22", "666666", "7777777")}})
	in := weir.Of[string](j.root, windowed(j, fixed, "a", "bb", "ccc", "dddd", "ffffff"))
	output, failures := collectResult(j, weir.Apply(in, "Suffix", step))
	j.run()

	output.want("a+1", "bb+22", "ccc+22")
	var messages []string
	for _, f := range failures.values() {
		messages = append(messages, f.InputElement+": "+f.ExceptionMessage)
	}
	wantInAnyOrder(t, messages, []string{
		"dddd: the side input of string is empty for the window [4000:6000)",
		"ffffff: the side input of string has several elements for the window [6000:8000)",
	})
}

type misdeclared struct{ locator }

func (misdeclared) Setup(string) {}

type connected struct {
	locator
	Dial   func()
	Nested struct{ Side weir.SideIter[int] }
}

type nestedSide struct {
	locator
	Nested struct{ Side weir.SideIter[int] }
}

var (
	newMisdeclared = weir.StructFn[*misdeclared]()
	newConnected   = weir.StructFn[*connected]()
	newNestedSide  = weir.StructFn[*nestedSide]()
)

func TestMistakesInAStructStepAreRefused(t *testing.T) {
	j := newJob(t)
	in, numbers := start(j, "a"), beam.Create(j.root, 1)

	wantRefused(t, in, weir.StructFn[*locator]()(&locator{}), "at package level: var myFn = weir.StructFn")
	wantRefused(t, in, weir.StructFn[locator]()(locator{}), "needs a pointer to a struct")
	wantRefused(t, in, splitWith(nil), "is nil; pass &weir_test.splitter{}")
	wantRefused(t, in, splitWith(&splitter{calls: []string{"x"}}), "splitter.calls is set but would not reach a worker; export it")
	wantRefused(t, in, newMisdeclared(&misdeclared{}), "Setup is a func(string); make it a func(context.Context) error")
	wantRefused(t, in, newConnected(&connected{}), "must reach a worker as JSON", "func()")
	wantRefused(t, in, newNestedSide(&nestedSide{}), "nestedSide.Nested.Side is nested")
	wantRefused(t, in, addSuffix(&suffixer{}), "suffixer.Suffix is not set")
	wantRefused(t, in, addSuffix(&suffixer{weir.SideValue[string]{From: numbers}}), "Suffix holds int; it must be a collection of string")
	wantRefused(t, in, label(&labeller{Names: weir.SideMap[string, string]{From: numbers}}), "Names holds int; it must be a collection of KV<string,string>")
	wantRefused(t, in, locate.WithSideInputs(numbers), "takes 0 side inputs but was given 1")
	wantRefused(t, in, number.WithSideInputs(numbers), "WithSideInputs is for steps from weir.AdaptFn")
	wantPanic(t, func() { weir.Window(t.Context()) }, "weir.Window needs the context")
}

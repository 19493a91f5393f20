package weir_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

func init() {
	register.Function2x0(countTo)
	register.Emitter1[int]()
	register.Function1x2(secondsAfter1970)
	register.Function2x1(paneTiming)
	register.Function1x2(underOneKey)
	register.Function3x0(ungrouped)
	register.Iter1[int]()
	register.Function1x2(refuseSeven)
}

// countTo keeps its outputs in one bundle, and in order, on any runner.
func countTo(n int, emit func(int)) {
	for i := range n {
		emit(i)
	}
}

func oneBundleOf(j job, n int) beam.PCollection {
	return beam.ParDo(j.root, countTo, beam.Create(j.root, n))
}

func upTo(n int) (all []int) {
	countTo(n, func(i int) { all = append(all, i) })
	return all
}

// relay returns for an element only once it has for the next, so all up to Last must be in progress at once, and
// they return in reverse. It meets the others in a directory, since the worker may be another process.
type relay struct {
	Dir  string
	Last int

	inUse atomic.Bool
}

func (r *relay) Process(ctx context.Context, n int, emit func(int)) error {
	if r.inUse.Swap(true) {
		return weir.Fatal(errors.New("two calls share an instance"))
	}
	defer r.inUse.Store(false)
	emit(n)
	return r.handOver(ctx, n, n+1)
}

func (r *relay) handOver(ctx context.Context, own, next int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for next <= r.Last {
		if _, err := os.Stat(filepath.Join(r.Dir, strconv.Itoa(next))); err == nil {
			break
		}
		if ctx.Err() != nil {
			return weir.Fatal(fmt.Errorf("%d was not called beside %d", next, own))
		}
		time.Sleep(time.Millisecond)
	}
	return weir.Fatal(os.WriteFile(filepath.Join(r.Dir, strconv.Itoa(own)), nil, 0o600))
}

var (
	relayed     = weir.StructFn[*relay]()
	numberText  = weir.OriginFn(strconv.Itoa)
	aSecondLate = weir.AdaptFn[int, int](func(at beam.EventTime, n int) (beam.EventTime, int) { return at + 1000, n })
	windowName  = weir.StructFn[*windowNamer]()(&windowNamer{})
	batchesUp   = weir.AdaptDoFn[int, int, *emitsAtFinish]()(&emitsAtFinish{})
)

type windowNamer struct{}

func (*windowNamer) Process(ctx context.Context, _ int, emit func(string)) error {
	emit(fmt.Sprint(weir.EventTime(ctx).Milliseconds(), weir.Window(ctx)))
	return nil
}

type emitsAtFinish struct{}

func (*emitsAtFinish) ProcessElement(int, func(int)) {}
func (*emitsAtFinish) FinishBundle(func(int))        {}

func TestConcurrentCallsOverlapAndKeepTheOrder(t *testing.T) {
	const n = 20
	j := newJob(t)
	output, failures := collectResult(j, weir.Apply(weir.Of[int](j.root, oneBundleOf(j, n)), "Relay", relayed(&relay{Dir: t.TempDir(), Last: n - 1}), weir.Concurrent(n)))
	j.run()

	if got := output.values(); !slices.Equal(got, upTo(n)) {
		t.Errorf("got %v, want them in order", got)
	}
	wantFailures(failures)
}

func TestConcurrentStepsKeepOriginsAndEndEachElementOnce(t *testing.T) {
	for name, option := range map[string]weir.Option{"ordered": weir.Concurrent(3), "unordered": weir.ConcurrentUnordered(3)} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			all := weir.Apply(start(j, "2 x 4", "0 3", "no!", "-2 50").With(option).WithCopiedOrigin(verbatim), "Words", words)
			numbers := weir.Apply(all, "Number", number)
			onTheWay := collect[int](j, numbers.Result().Output)
			output, failures := collectResult(j, weir.Apply(weir.Apply(numbers, "Even", even), "Divide", divide))
			j.run()

			onTheWay.want(2, 4, 0, 3, -2, 50)
			output.want(50, 25, 2)
			wantFailures(failures, "Words(no!) from no!", "Number(x) from 2 x 4", "Even(-2) from -2 50", "Divide(0) from 0 3")
		})
	}
}

func secondsAfter1970(n int) (beam.EventTime, int) { return beam.EventTime(n * 1000), n }

func TestAnOutputThatComesLaterKeepsItsTimeAndWindows(t *testing.T) {
	j := newJob(t)
	timed := beam.ParDo(j.root, secondsAfter1970, oneBundleOf(j, 6))
	c := weir.Of[int](j.root, beam.WindowInto(j.root, window.NewSlidingWindows(2*time.Second, 4*time.Second), timed))
	type sinks struct {
		divided, late sink[int]
		named         sink[string]
		failures      sink[weir.Failure]
	}
	apply := func(name string, option weir.Option) (s sinks) {
		s.divided, s.failures = collectResult(j, weir.Apply(c, name+" divide", divide, option))
		s.late, _ = collectResult(j, weir.Apply(c, name+" late", aSecondLate, option))
		s.named, _ = collectResult(j, weir.Apply(c, name+" named", windowName, option))
		return s
	}
	want, got := apply("Serial", weir.Concurrent(1)), apply("Concurrent", weir.Concurrent(4))
	batched, batchFailures := collectResult(j, weir.Apply(c, "Batch", divideAll))
	j.run()

	if len(want.divided.records()) != 10 || len(want.failures.records()) != 2 {
		t.Fatalf("one at a time gives %v and %v", want.divided.records(), want.failures.records())
	}
	wantInAnyOrder(t, got.divided.records(), want.divided.records())
	wantInAnyOrder(t, batched.records(), want.divided.records())
	wantInAnyOrder(t, got.late.records(), want.late.records())
	wantInAnyOrder(t, got.named.records(), want.named.records())
	wantInAnyOrder(t, placesOf(got.failures), placesOf(want.failures))
	wantInAnyOrder(t, placesOf(batchFailures), placesOf(want.failures))
}

func placesOf(failures sink[weir.Failure]) (places []string) {
	for _, r := range failures.records() {
		places = append(places, fmt.Sprint(r.Value.InputElement, r.EventTime, r.Window))
	}
	return places
}

func underOneKey(n int) (string, int) { return "key", n }

func ungrouped(_ string, next func(*int) bool, emit func(int)) {
	for n := 0; next(&n); {
		emit(n + 1)
	}
}

func paneTiming(pane beam.PaneInfo, _ int) string { return fmt.Sprintf("%+v", pane) }

func TestAnOutputThatComesLaterKeepsItsPane(t *testing.T) {
	j := newJob(t)
	groups := beam.GroupByKey(j.root, beam.ParDo(j.root, underOneKey, beam.WindowInto(j.root, window.NewFixedWindows(time.Hour), beam.ParDo(j.root, secondsAfter1970, oneBundleOf(j, 3)))))
	fired := beam.ParDo(j.root, ungrouped, groups)
	before := collect[string](j, beam.ParDo(j.root, paneTiming, fired))
	after := collect[string](j, beam.ParDo(j.root, paneTiming, weir.Apply(weir.Of[int](j.root, fired), "Divide", divideAll).Result().Output))
	j.run()

	if panes := before.values(); len(panes) != 3 {
		t.Fatalf("the step's input is in the panes %v", panes)
	}
	after.want(before.values()...)
}

func TestConcurrentCallsAreRetriedAndOutlastAnOutage(t *testing.T) {
	brief, long, down := outage{t.TempDir() + "/brief", 2, "transient"}, outage{t.TempDir() + "/long", 9, "transient"}, outage{t.TempDir() + "/down", 9, "transient"}
	j := newJob(t)
	output, failures := collectResult(j, weir.Apply(start(j, brief, long), "Retried", callFlaky, weir.Concurrent(2), weir.Retry(3, 0, 0)))
	patient, none := collectResult(j, weir.Apply(start(j, down), "Patient", callFlaky, weir.Concurrent(2), patiently))
	j.run()

	output.want("brief")
	if f := failures.only(); f.Attempts != 3 {
		t.Errorf("got %+v, want a failure after three attempts", f)
	}
	patient.want("down")
	wantFailures(none)
	wantCalls(t, down, 10)
}

type talliedBatch struct{ Count weir.ValueState[int] }

func (*talliedBatch) ProcessBatch(context.Context, []int) ([]weir.Outcome[int], error) {
	return nil, nil
}

var batchWithState = weir.BatchStructFn[*talliedBatch](2)

func TestStepsThatMakeOneCallAtATimeIgnoreTheChainsOption(t *testing.T) {
	j := newJob(t)
	c := start(j, "a", "a", "bb").WithOrigin(verbatim).With(weir.Concurrent(4))
	short, long := weir.Branch(weir.Apply(c, "Dedupe", dedupeTexts(0)), "Short", isShort)
	all := short.Merge("All", long, start(j, "c").WithOrigin(verbatim).With(weir.Concurrent(4)))
	_, failures := collectResult(j, weir.Apply(all, "Report", reportText))
	j.run()

	wantFailures(failures, "Report(a) from a", "Report(bb) from bb", "Report(c) from c")
}

func TestWhatCannotBeConcurrentIsRefused(t *testing.T) {
	j := newJob(t)
	c := start(j, 1).With(weir.Concurrent(2))
	sum := adaptedSum.WithSideInputs(beam.Create(j.root, 1))
	wantRefused(t, c, sum, "side inputs", "weir.Concurrent(1)")
	wantRefused(t, c, batchesUp, "FinishBundle takes an emitter", "weir.BatchStructFn")
	wantRefused(t, c, divide.WithSideInputs(beam.Create(j.root, 1)), "WithSideInputs is for")
	wantPanic(t, func() { weir.Branch(c, "B", even, weir.Concurrent(2)) }, "make one call at a time")
	wantPanic(t, func() { weir.Apply(start(j, "a"), "D", dedupeTexts(0), weir.Concurrent(2)) }, "make one call at a time")
	wantPanic(t, func() { weir.Branch(c, "B", divideAll) }, "one call for each element")
	wantRefused(t, c, batchWithState(&talliedBatch{}), "declare it with weir.KeyedFn")
	wantRefused(t, c.With(weir.Concurrent(0)), divide, "weir.Concurrent(0) needs from 1 to 10000")
	wantRefused(t, c.With(weir.ConcurrentUnordered(10_001)), divide, "weir.ConcurrentUnordered(10001) needs")

	output, _ := collectResult(j, weir.Apply(c, "Sum", sum, weir.Concurrent(1)).WindowInto("Global", window.NewGlobalWindows()))
	j.run()
	output.want(2)
}

func refuseSeven(n int) (int, error) {
	if n == 7 {
		return 0, errors.New("seven is refused")
	}
	return n, nil
}

func TestAnErrorBehindAConcurrentStepFailsTheJob(t *testing.T) {
	j := newJob(t)
	c := weir.Apply(weir.Of[int](j.root, oneBundleOf(j, 8)), "Relay", relayed(&relay{Dir: t.TempDir(), Last: 7}), weir.Concurrent(10))
	beam.ParDo(j.root, refuseSeven, c.Result().Output)
	wantContains(t, fmt.Sprint(ptest.Run(j.pipeline)), "seven is refused")
}

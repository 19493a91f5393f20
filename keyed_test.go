package weir_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
)

// What needs a watermark that moves, a restart or a table is in test/model.

// event is a line "key second text".
type event struct {
	Key    string
	Second int
	Text   string
}

var toEvent = weir.AdaptFn[string, event](func(line string) (beam.EventTime, event, error) {
	var e event
	_, err := fmt.Sscan(line, &e.Key, &e.Second, &e.Text)
	return beam.EventTime(e.Second * 1000), e, err
})

func events(j job, lines ...string) weir.Composer[event] {
	return weir.Apply(start(j, lines...).WithOrigin(verbatim), "Event", toEvent)
}

func eventKey(e event) string {
	if e.Text == "keyless" {
		panic("no key")
	}
	return e.Key
}

// report fails for every element, which shows its origin.
func report[T any]() weir.Step[T, T] {
	return weir.MapFn(func(value T) (T, error) { return value, errors.New("reported") })
}

var reportText, reportEvent = report[string](), report[event]()

// wantOrigins takes each failure as "step from origin".
func wantOrigins(s sink[weir.Failure], want ...string) {
	s.t.Helper()
	var got []string
	for _, f := range s.values() {
		got = append(got, f.PipelineStep+" from "+f.OriginElement)
	}
	wantInAnyOrder(s.t, got, want)
}

// diary writes to every kind of state, and only then fails if its element says so. Its timer tells what is stored.
type diary struct {
	Count  weir.ValueState[int]
	Texts  weir.ListState[string]
	ByText weir.MapState[string, json.RawMessage]
	Timers weir.EventTimers

	attempts map[event]int
}

func (l *diary) Setup() { l.attempts = map[event]int{} }

func (l *diary) Process(ctx context.Context, _ string, e event, emit func(string)) error {
	count, _ := l.Count.Get()
	l.Count.Set(count + 1)
	l.Texts.Add(e.Text)
	l.ByText.Set(e.Text, json.RawMessage(strconv.Itoa(e.Second)))
	l.Timers.Set("tell", time.Unix(1000, 0))
	l.attempts[e]++
	switch e.Text {
	case "error", "panic":
		l.Timers.Set("stray", time.Unix(2000, 0))
		l.Timers.Clear("tell")
		l.Texts.Clear()
		emit("lost")
		if e.Text == "panic" {
			panic("boom")
		}
		return errors.New("refused")
	case "flaky":
		if l.attempts[e] < 3 {
			return weir.Transient(errors.New("not yet"))
		}
	case "hang":
		<-ctx.Done()
		time.Sleep(time.Second)
		l.Count.Set(-1)
	case "bomb":
		l.Timers.Set("bomb", time.Unix(999, 0))
	}
	return nil
}

func (l *diary) OnTimer(_ context.Context, key, name string, emit func(string)) error {
	if name == "bomb" {
		l.Count.Clear()
		return errors.New("it went off")
	}
	count, _ := l.Count.Get()
	var entries []string
	for text, second := range l.ByText.All() {
		entries = append(entries, text+"="+string(second))
	}
	emit(fmt.Sprintf("%s of %.8s: %d %v %v", name, key, count, slices.Sorted(l.Texts.All()), entries))
	return nil
}

var keepLedger = weir.KeyedFn[*diary](eventKey)

func TestACallThatFailsLeavesStateAndTimersAsTheyWere(t *testing.T) {
	j := newJob(t)
	in := events(j, "a 1 x", "a 2 error", "a 3 y", "a 4 panic", "a 5 flaky", "a 6 keyless", "b 7 error", "c 8 z")
	told, failures := collectResult(j, weir.Apply(in, "Ledger", keepLedger(&diary{}), weir.Retry(3, 0, 0)))
	j.run()

	wantInAnyOrder(t, told.records(), []record[string]{
		{"tell of a: 3 [flaky x y] [flaky=5 x=1 y=3]", 1_000_000, "[*]"}, {"tell of c: 1 [z] [z=8]", 1_000_000, "[*]"},
	})
	wantOrigins(failures, "Ledger from a 2 error", "Ledger from a 4 panic", "Ledger from a 6 keyless", "Ledger from b 7 error")
}

func TestACallThatIsAbandonedCannotChangeState(t *testing.T) {
	j := newJob(t)
	told, failures := collectResult(j, weir.Apply(events(j, "a 1 x", "a 2 hang", "a 3 y"), "Ledger", keepLedger(&diary{}), weir.Timeout(500*time.Millisecond)))
	j.run()

	told.want("tell of a: 2 [x y] [x=1 y=3]")
	if f := failures.only(); f.ExceptionType != "weir.timeoutError" || f.OriginElement != "a 2 hang" {
		t.Errorf("got %+v", f)
	}
}

var (
	maskEvent = weir.InputFn(func(event) string { return "an event" })
	maskText  = weir.InputFn(func(text string) string { return text[:1] + "…" })
)

func TestAFailureInATimerNamesItsKey(t *testing.T) {
	j := newJob(t)
	long := strings.Repeat("k", 1000)
	in := events(j, "alice 1 bomb", long+" 2 bomb")
	told, failures := collectResult(j, weir.Apply(in, "Ledger", keepLedger(&diary{})))
	_, masked := collectResult(j, weir.Apply(in, "Masked", keepLedger(&diary{}), maskEvent))
	_, shown := collectResult(j, weir.Apply(in, "Shown", keepLedger(&diary{}), maskEvent, maskText))
	j.run()

	told.want("tell of alice: 1 [bomb] [bomb=1]", "tell of kkkkkkkk: 1 [bomb] [bomb=2]")
	wantFailures(failures, "Ledger(alice) from alice 1 bomb", "Ledger("+long+") from "+long+" 2 bomb")
	wantFailures(shown, "Shown(a…) from alice 1 bomb", "Shown(k…) from "+long+" 2 bomb")
	if f := failures.values()[0]; f.ExceptionMessage != `timer "bomb": it went off` {
		t.Errorf("got %+v", f)
	}
	wantContains(t, masked.values()[0].InputElement, "key masked", "weir.InputFn for string")
}

// stockpile keeps far more for one key than fits in a page, and sets many timers for one time.
type stockpile struct {
	Items  weir.ListState[int]
	Names  weir.MapState[int, string]
	Timers weir.EventTimers
}

func (h *stockpile) Process(_ context.Context, _ bool, n int, _ func(string)) error {
	for i := range 100 {
		h.Items.Add(n*100 + i)
		h.Names.Set(n*100+i, strings.Repeat("x", i))
	}
	h.Timers.Set(strconv.Itoa(n), time.Unix(1, 0))
	return nil
}

func (h *stockpile) OnTimer(_ context.Context, _ bool, name string, emit func(string)) error {
	n, _ := strconv.Atoi(name)
	sum, size := 0, 0
	for item := range h.Items.All() {
		sum += item
	}
	for key, text := range h.Names.All() {
		if key/100 == n {
			size += len(text)
			h.Names.Delete(key)
		}
	}
	_, left := h.Names.Get(n * 100)
	emit(fmt.Sprint(sum, size, left))
	return nil
}

var keepHoard = weir.KeyedFn[*stockpile](func(int) bool { return true })

func TestOneKeyMayHaveMuchStateAndManyTimers(t *testing.T) {
	j := newJob(t)
	told, failures := collectResult(j, weir.Apply(start(j, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9), "Hoard", keepHoard(&stockpile{})))
	j.run()

	told.want(slices.Repeat([]string{"499500 4950 false"}, 10)...)
	wantFailures(failures)
}

// reminder tells of each element after a moment on the clock, unless that was called off.
type reminder struct{ Timers weir.ClockTimers }

func (r *reminder) Process(_ context.Context, _ string, e event, _ func(string)) error {
	r.Timers.Set(e.Text, 10*time.Millisecond)
	r.Timers.Set("called off", time.Hour)
	r.Timers.Clear("called off")
	return nil
}

func (*reminder) OnTimer(_ context.Context, key, name string, emit func(string)) error {
	emit(key + " " + name)
	return nil
}

var remind = weir.KeyedFn[*reminder](eventKey)

func TestATimerByTheClockHasTheOriginOfTheElementThatSetIt(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(weir.Apply(events(j, "a 1 x", "b 2 y"), "Remind", remind(&reminder{})), "Report", reportText))
	j.run()

	wantFailures(failures, "Report(a x) from a 1 x", "Report(b y) from b 2 y")
}

type stateless struct{}

func (*stateless) Process(context.Context, string, event, func(string)) error { return nil }

type (
	withoutOnTimer struct {
		stateless
		Timers weir.EventTimers
	}
	withWrongOnTimer struct{ stateless }
	withHiddenState  struct {
		stateless
		count weir.ValueState[int] //nolint:unused // It is refused.
	}
	withUnfitState struct {
		stateless
		Errors weir.ListState[error]
	}
	keyedReader struct {
		stateless
		Rates weir.SideIter[string]
	}
	withFinish   struct{ stateless }
	withoutAKey  struct{ Count weir.ValueState[int] }
	keyedByError struct{}
)

func (*withWrongOnTimer) OnTimer(context.Context, string, func(string)) error   { return nil }
func (*withFinish) FinishBundle()                                               {}
func (*withoutAKey) Process(context.Context, event, func(string)) error         { return nil }
func (*keyedByError) Process(context.Context, error, event, func(string)) error { return nil }

var (
	keyedWithSideInput = weir.KeyedFn[*keyedReader](eventKey)
	refusedKeyedSteps  = map[string]weir.Step[event, string]{
		"withoutOnTimer needs a method OnTimer that is a func(context.Context, string, string, func(string)) error": weir.KeyedFn[*withoutOnTimer](eventKey)(&withoutOnTimer{}),
		"withWrongOnTimer needs a method OnTimer": weir.KeyedFn[*withWrongOnTimer](eventKey)(&withWrongOnTimer{}),
		"count is state or timers; export it":     weir.KeyedFn[*withHiddenState](eventKey)(&withHiddenState{}),
		"in its state Errors, the type error":     weir.KeyedFn[*withUnfitState](eventKey)(&withUnfitState{}),
		"has a FinishBundle":                      weir.KeyedFn[*withFinish](eventKey)(&withFinish{}),
		"declare it with weir.KeyedFn":            weir.StructFn[*withoutAKey]()(&withoutAKey{}),
		"its key type error":                      weir.KeyedFn[*keyedByError](func(event) error { return nil })(&keyedByError{}),
		"weir.KeyedFn was given a nil function":   weir.KeyedFn[*stateless](nil)(&stateless{}),
	}
)

func TestAKeyedStepThatCannotWorkIsRefused(t *testing.T) {
	j := newJob(t)
	c := events(j, "a 1 x")
	for says, step := range refusedKeyedSteps {
		wantRefused(t, c, step, says)
	}
	wantRefused(t, c, keepLedger(nil), "is nil")
	wantRefused(t, c, keepLedger(&diary{Count: weir.ValueState[int]{TTL: -1}}), "TTL of its state Count is negative")
	wantRefused(t, c, keyedWithSideInput(&keyedReader{Rates: weir.SideIter[string]{From: beam.Create(j.root, "")}}), "takes no side inputs")
	wantRefused(t, c, weir.KeyedFn[*diary](eventKey)(&diary{}), "after package initialisation")
	wantPanic(t, func() { weir.Apply(c, "L", keepLedger(&diary{}), weir.FailUnmatched()) }, "weir.FailUnmatched is for a lookup or a join")
	wantPanic(t, func() { weir.Apply(c, "R", reportEvent, weir.AllowedLateness(1)) }, "weir.AllowedLateness is for")
	wantPanic(t, func() { new(diary).Count.Get() }, "only while a pipeline runs")
}

package weir_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
)

type quotaError struct{ limit int }

func (e *quotaError) Error() string { return fmt.Sprint("over ", e.limit) }

type tracedError struct{}

func (tracedError) Error() string { return "traced" }

func (tracedError) Format(s fmt.State, _ rune) { _, _ = fmt.Fprint(s, "traced\n\tat here.go:1") }

func misbehave(how string) (int, error) {
	switch how {
	case "error":
		return 0, &quotaError{limit: 3}
	case "traced error":
		return 0, tracedError{}
	case "nil error pointer":
		return 0, (*quotaError)(nil)
	case "panic with text":
		panic("boom")
	case "panic with error":
		panic(&quotaError{limit: 4})
	case "panic with nil":
		panic(nil)
	case "nil map":
		var counts map[string]int
		counts[how]++ //nolint:staticcheck // the panic under test
	case "nil pointer":
		return (*quotaError)(nil).limit, nil
	}
	return 1, nil
}

type reading struct {
	Sensor string
	Value  float64
}

type celsius float64

func failing[T any]() weir.Step[T, T] {
	return weir.FilterFn(func(T) (bool, error) { return false, errors.New("no") })
}

var (
	misbehaving    = weir.MapFn(misbehave)
	panickyFlatMap = weir.FlatMapFn(func(string) ([]string, error) { panic("boom") })
	panickyFilter  = weir.FilterFn(func(string) (bool, error) { panic("boom") })

	failReading  = failing[reading]()
	failReadings = failing[[]reading]()
	failBytes    = failing[[]byte]()
	failCelsius  = failing[celsius]()
)

func TestFailureDescribesTheErrorOrPanic(t *testing.T) {
	const frame = "weir_test.misbehave"
	want := map[string]struct{ typeName, message, inStack string }{
		"error":             {"*weir_test.quotaError", "over 3", ""},
		"traced error":      {"weir_test.tracedError", "traced", "at here.go:1"},
		"nil error pointer": {"*weir_test.quotaError", "<error message unavailable", ""},
		"panic with text":   {"panic", "panic: boom", frame},
		"panic with error":  {"*weir_test.quotaError", "panic: over 4", frame},
		"nil map":           {"runtime.plainError", "nil map", frame},
		"nil pointer":       {"runtime.errorString", "nil pointer dereference", frame},
		"panic with nil":    {"*runtime.PanicNilError", "panic: ", frame},
	}
	inputs := []string{"fine"}
	for how := range want {
		inputs = append(inputs, how)
	}
	j := newJob(t)
	result := weir.Apply(start(j, inputs...), "Misbehave", misbehaving).Result()
	output := collect[int](j, result.Output)
	// The shuffle shows that every field survives Beam's coder.
	failures := collect[weir.Failure](j, beam.Reshuffle(j.root, result.Failures))
	before := time.Now()
	j.run()

	output.want(1)
	for _, f := range failures.values() {
		w := want[f.InputElement]
		delete(want, f.InputElement)
		if f.ExceptionType != w.typeName || (f.StackTrace == "") != (w.inStack == "") || f.HasOrigin {
			t.Errorf("got %+v, want %+v", f, w)
		}
		wantContains(t, f.ExceptionMessage, w.message)
		wantContains(t, f.StackTrace, w.inStack)
		if top, _, _ := strings.Cut(f.StackTrace, "\n"); w.inStack == frame && !strings.HasSuffix(top, frame) {
			t.Errorf("%s: the stack does not start at the step's function:\n%s", f.InputElement, f.StackTrace)
		}
		if f.Timestamp.Before(before) || f.Timestamp.After(time.Now()) {
			t.Errorf("%s: the timestamp %v is not within the job's run", f.InputElement, f.Timestamp)
		}
	}
	if len(want) > 0 {
		t.Errorf("no failure for %v", want)
	}
}

func TestPanicInAFlatMapOrFilterIsAFailure(t *testing.T) {
	j := newJob(t)
	in := start(j, "a", "b")
	flatOutput, flatFailures := collectResult(j, weir.Apply(in, "FlatMap", panickyFlatMap))
	filterOutput, filterFailures := collectResult(j, weir.Apply(in, "Filter", panickyFilter))
	j.run()

	flatOutput.want()
	filterOutput.want()
	wantFailures(flatFailures, "FlatMap(a)", "FlatMap(b)")
	wantFailures(filterFailures, "Filter(a)", "Filter(b)")
}

// None of these types is registered with Beam other than by declaring its step.
func TestInputElementIsReadable(t *testing.T) {
	j := newJob(t)
	failures := collect[weir.Failure](j, beam.Flatten(j.root,
		weir.Apply(start(j, reading{"a&b", 1.5}, reading{"c", math.Inf(1)}), "Struct", failReading).Result().Failures,
		weir.Apply(start(j, []reading{{"d", 2}}), "Slice", failReadings).Result().Failures,
		weir.Apply(start(j, []byte("text"), []byte{0xff, 0}), "Bytes", failBytes).Result().Failures,
		weir.Apply(start(j, celsius(21.5)), "Named", failCelsius).Result().Failures,
	))
	j.run()

	wantFailures(failures,
		`Struct({"Sensor":"a&b","Value":1.5})`, "Struct({Sensor:c Value:+Inf})",
		`Slice([{"Sensor":"d","Value":2}])`,
		"Bytes(text)", `Bytes(bytes:"\xff\x00")`,
		"Named(21.5)")
}

func TestFailureJSON(t *testing.T) {
	const format = `{"pipeline_step":"Parse","input_element":"in","origin_element":%s,"exception_type":"T",` +
		`"exception_message":"m","stack_trace":"s","timestamp":"2010-12-01T08:26:00Z"}`
	for _, c := range []struct {
		origin    string
		hasOrigin bool
		json      string
	}{{"", false, "null"}, {"", true, `""`}, {"line", true, `"line"`}} {
		failure := weir.Failure{
			PipelineStep: "Parse", InputElement: "in", OriginElement: c.origin, HasOrigin: c.hasOrigin,
			ExceptionType: "T", ExceptionMessage: "m", StackTrace: "s",
			Timestamp: time.Date(2010, 12, 1, 8, 26, 0, 0, time.UTC),
		}
		text, err := json.Marshal(failure)
		if want := fmt.Sprintf(format, c.json); err != nil || string(text) != want {
			t.Errorf("got %s, %v\nwant %s", text, err, want)
		}
		decoded := weir.Failure{OriginElement: "stale", HasOrigin: true}
		if err := json.Unmarshal(text, &decoded); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(failure, decoded); diff != "" {
			t.Errorf("-written +read:\n%s", diff)
		}
	}
}

func TestFailureJSONKeepsAttemptsAndBytes(t *testing.T) {
	for want, failure := range map[string]weir.Failure{
		`"attempts":3}`: {Attempts: 3},
		`"input_element_bytes":"/wA=","input_element_coder":"c","origin_element_bytes":null,"origin_element_coder":null}`: {InputElementBytes: []byte{0xff, 0}, InputElementCoder: "c"},
		`"input_element_bytes":null,"input_element_coder":null,"origin_element_bytes":"","origin_element_coder":"c"}`:     {OriginElementBytes: []byte{}, OriginElementCoder: "c"},
	} {
		text, err := json.Marshal(failure)
		if err != nil || !strings.HasSuffix(string(text), want) {
			t.Errorf("got %s, %v\nwant it to end in %s", text, err, want)
		}
		var decoded weir.Failure
		if err := json.Unmarshal(text, &decoded); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(failure, decoded); diff != "" {
			t.Errorf("-written +read:\n%s", diff)
		}
	}
}

var (
	findReading = weir.MapFn(func(sensor string) (*reading, error) {
		if sensor == "gone" {
			return nil, nil //nolint:nilnil // the mistake under test
		}
		return &reading{Sensor: sensor}, nil
	})
	findReadings = weir.FlatMapFn(func(string) ([]*reading, error) { return []*reading{{}, nil}, nil })
	listReadings = weir.MapFn(func(string) ([]*reading, error) { return []*reading{{}, nil}, nil })
)

func TestNilOutputIsAFailure(t *testing.T) {
	j := newJob(t)
	output, one := collectResult(j, weir.Apply(start(j, "here", "gone"), "Map", findReading))
	partial, many := collectResult(j, weir.Apply(start(j, "a"), "FlatMap", findReadings))
	_, list := collectResult(j, weir.Apply(start(j, "a"), "Slice", listReadings))
	j.run()

	output.want(&reading{Sensor: "here"})
	partial.want()
	wantFailures(one, "Map(gone)")
	wantFailures(many, "FlatMap(a)")
	wantFailures(list, "Slice(a)")
	wantContains(t, one.only().ExceptionMessage, "an output is nil")
}

// circularError wraps itself.
type circularError struct{}

func (circularError) Error() string   { return "again" }
func (e circularError) Unwrap() error { return e }

// hostile panics in every method that describing it could call.
type hostile struct{ Secret string }

func (h hostile) Error() string                { panic(h.Secret) }
func (h hostile) Unwrap() error                { panic(h.Secret) }
func (h hostile) MarshalJSON() ([]byte, error) { panic(h.Secret) }

type unprintable struct{ Value float64 }

func (unprintable) String() string { panic(unprintable{}) }

type unmarshalable struct{ Secret string }

func (unmarshalable) MarshalJSON() ([]byte, error) { return nil, io.EOF }

func TestExceptionTypeIsTheMostSpecificInTheChain(t *testing.T) {
	_, syntax := strconv.Atoi("x")
	quota := &quotaError{}
	for i, c := range []struct {
		err  error
		want string
	}{
		{fmt.Errorf("a: %w", fmt.Errorf("b: %w", quota)), "*weir_test.quotaError"},
		{fmt.Errorf("a: %w", syntax), "*strconv.NumError"},
		{&strconv.NumError{Err: quota}, "*weir_test.quotaError"},
		{weir.Transient(quota), "*weir_test.quotaError"},
		{errors.Join(io.EOF, syntax, quota), "*strconv.NumError"},
		{fmt.Errorf("%w and %w", io.EOF, quota), "*weir_test.quotaError"},
		{fmt.Errorf("a: %w", io.EOF), "*errors.errorString"},
		{circularError{}, "weir_test.circularError"},
		{hostile{}, "weir_test.hostile"},
		{nil, "nil"},
	} {
		if got := weir.NewFailure("Step", 1, c.err).ExceptionType; got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestStackOfAWrappedErrorIsKept(t *testing.T) {
	wantContains(t, weir.NewFailure("Step", 1, weir.Transient(tracedError{})).StackTrace, "at here.go:1")
}

func TestNewFailureShowsAnyElement(t *testing.T) {
	type label string
	type nested struct {
		reading
		Tags   map[string][]*string
		Hidden string `json:"-"`
	}
	latin1 := "caf\xe9"
	cycle := map[string]any{}
	cycle["self"] = cycle
	for i, c := range []struct {
		element any
		want    string
	}{
		{nil, "null"},
		{(*reading)(nil), "null"},
		{label("a\"b"), `a"b`},
		{latin1, `bytes:"caf\xe9"`},
		{`bytes:"caf\xe9"`, `bytes:"bytes:\"caf\\xe9\""`},
		{reading{"\ufffd", 1}, "{\"Sensor\":\"\ufffd\",\"Value\":1}"},
		{
			&nested{reading{latin1, 1}, map[string][]*string{"\xff": {&latin1, nil}}, "secret"},
			`{"Sensor":"bytes:\"caf\\xe9\"","Value":1,"Tags":{"bytes:\"\\xff\"":["bytes:\"caf\\xe9\"",null]}}`,
		},
		{cycle, "<input element unavailable: this map[string]interface {} has no JSON>"},
		{unmarshalable{"secret"}, "<input element unavailable: this weir_test.unmarshalable has no JSON>"},
		{hostile{"secret"}, "<input element unavailable: formatting it panicked with string>"},
		{unprintable{math.NaN()}, "<input element unavailable: formatting it panicked with weir_test.unprintable>"},
	} {
		f := weir.NewFailure("Step", c.element, io.EOF)
		if f.InputElement != c.want || f.PipelineStep != "Step" || f.ExceptionMessage != "EOF" || f.HasOrigin || f.Timestamp.IsZero() {
			t.Errorf("case %d: got %+v, want the input %s", i, f, c.want)
		}
	}
	if latin1 != "caf\xe9" {
		t.Errorf("formatting changed the element to %q", latin1)
	}
}

// verboseError is a message that also prints a stack.
type verboseError string

func (e verboseError) Error() string              { return string(e) }
func (e verboseError) Format(s fmt.State, _ rune) { _, _ = fmt.Fprint(s, string(e), "€") }

func TestTextFieldsAreCutVisiblyAtTheirLimits(t *testing.T) {
	long := strings.Repeat("€", 30_000)
	f := weir.NewFailure(long, long, verboseError(long))
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, long).WithOrigin(verbatim), "Reject", rejectText))
	j.run()

	for i, c := range []struct {
		text        string
		limit, size int
	}{
		{f.PipelineStep, 1 << 10, 90_000},
		{f.InputElement, 64 << 10, 90_000},
		{f.ExceptionMessage, 8 << 10, 90_000},
		{f.StackTrace, 16 << 10, 90_003},
		{failures.only().OriginElement, 64 << 10, 90_000},
	} {
		marked := strings.HasSuffix(c.text, fmt.Sprintf("€…[truncated from %d bytes]", c.size))
		if n := len(c.text); n > c.limit || n <= c.limit-len("€") || !marked || !utf8.ValidString(c.text) {
			t.Errorf("case %d: got %d bytes that end in %q, want at most %d", i, n, c.text[max(0, n-40):], c.limit)
		}
	}
	wrapped := errors.New("while " + strings.Repeat("é", 10_000) + ": the reason")
	if got := weir.NewFailure("Step", "", wrapped).ExceptionMessage; !strings.HasPrefix(got, "while éé") || !strings.Contains(got, "é […] é") || !strings.Contains(got, "é: the reason") {
		t.Errorf("a long message has lost an end: %q", got)
	}
	if whole := strings.Repeat("x", 64<<10); weir.NewFailure("Step", whole, io.EOF).InputElement != whole {
		t.Error("an input of exactly the limit was cut")
	}
}

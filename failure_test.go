package weir_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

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

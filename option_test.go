package weir_test

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
)

var (
	starred     = weir.InputFn(func(s string) string { return strings.Repeat("*", len(s)) })
	signOnly    = weir.InputFn(func(n int) string { return fmt.Sprint("negative=", n < 0) })
	typeOnly    = weir.InputFn(func(element any) string { return fmt.Sprintf("%T", element) })
	leakByPanic = weir.InputFn(func(s string) string { panic(errors.New(s)) })
	removeFile  = weir.InputFn(func(path string) string { return fmt.Sprint(os.Remove(path)) })
	acceptText  = weir.FilterFn(func(string) (bool, error) { return true, nil })
	rejectText  = failing[string]()
)

func TestInputFnAppliesToTheStepsItAccepts(t *testing.T) {
	for name, c := range map[string]struct {
		chain, even []weir.Option
		want        []string
	}{
		"one for each type":  {[]weir.Option{starred, signOnly}, nil, []string{"Number(***)", "Even(negative=true)"}},
		"a step's own":       {[]weir.Option{starred}, []weir.Option{signOnly}, []string{"Number(***)", "Even(negative=true)"}},
		"an interface":       {[]weir.Option{typeOnly, starred}, nil, []string{"Number(***)", "Even(int)"}},
		"the last that fits": {[]weir.Option{starred, typeOnly}, nil, []string{"Number(string)", "Even(int)"}},
		"the default again":  {[]weir.Option{starred}, []weir.Option{weir.DefaultInput()}, []string{"Number(***)", "Even(-1)"}},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			all := weir.Apply(start(j, "abc -1 2", "a!"), "Words", words).With(c.chain...)
			_, failures := collectResult(j, weir.Apply(weir.Apply(all, "Number", number), "Even", even, c.even...))
			j.run()
			wantFailures(failures, append(c.want, "Words(a!)")...)
		})
	}
}

func TestStepThatNoInputFnAcceptsIsRefused(t *testing.T) {
	numbers := weir.Apply(start(newJob(t), "1").With(starred), "Number", number)
	wantContains(t, refusal(func() { weir.Apply(numbers, "Even", even) }), `step "Even"`, "unmasked", "InputFn for int", "DefaultInput")
}

func TestInputFnRunsOnlyOnFailure(t *testing.T) {
	accepted, rejected := t.TempDir(), t.TempDir()
	j := newJob(t)
	collectResult(j, weir.Apply(start(j, accepted), "Accept", acceptText, removeFile))
	collectResult(j, weir.Apply(start(j, rejected), "Reject", rejectText, removeFile))
	j.run()

	_, acceptedErr := os.Stat(accepted)
	_, rejectedErr := os.Stat(rejected)
	if acceptedErr != nil || !errors.Is(rejectedErr, os.ErrNotExist) {
		t.Errorf("got %v and %v, want only the rejected one removed", acceptedErr, rejectedErr)
	}
}

func TestFailedInputFnRevealsNothing(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, "hunter2"), "Reject", rejectText, leakByPanic))
	j.run()

	f := failures.only()
	wantContains(t, f.InputElement, "<input element unavailable")
	if all := fmt.Sprintf("%+v", f); strings.Contains(all, "hunter2") {
		t.Errorf("the element shows in %s", all)
	}
}

// fragile has a coder that panics for one value.
type fragile struct{ Text []byte }

func encodeFragile(f fragile) []byte {
	if string(f.Text) == "break" {
		panic("broken")
	}
	return f.Text
}

func decodeFragile(data []byte) fragile { return fragile{data} }

func init() {
	register.Function1x1(encodeFragile)
	register.Function1x1(decodeFragile)
	beam.RegisterCoder(reflect.TypeFor[fragile](), encodeFragile, decodeFragile)
}

var (
	toReading = weir.MapFn(func(s string) (reading, error) { return reading{Sensor: s, Value: 1.5}, nil })
	redacted  = weir.OriginFn(func(string) string { return "redacted" })
	wholeLine = redacted.Encoded("line/v1", func(s string) ([]byte, error) {
		switch s {
		case "error":
			return []byte("half"), errors.New("no")
		case "panic":
			panic("no")
		}
		return []byte(s), nil
	})
	rejectFragile = failing[fragile]()
	// Beam encodes some elements to measure them, even between fused steps, so the
	// element may break only once it is inside the step.
	breakFragile = weir.FilterFn(func(f fragile) (bool, error) {
		copy(f.Text, "break")
		return false, errors.New("no")
	})
)

func TestEncodedElementsDecodeWholeAndOnlyAsTheirType(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	j := newJob(t)
	readings := weir.Apply(start(j, long).WithOrigin(redacted).With(weir.EncodeElements()), "Read", toReading)
	failures := collect[weir.Failure](j, beam.Reshuffle(j.root, weir.Apply(readings, "Reject", failReading).Result().Failures))
	j.run()

	f := failures.only()
	if got, err := weir.DecodeInput[reading](f); err != nil || got != (reading{long, 1.5}) || f.InputElementCoder != "beam:weir_test.reading" {
		t.Errorf("input: got %.40v, %v from the coder %s", got, err, f.InputElementCoder)
	}
	if got, err := weir.DecodeOrigin[string](f); err != nil || got != long || f.OriginElement != "redacted" {
		t.Errorf("origin: got %.40v, %v, shown as %.40s", got, err, f.OriginElement)
	}

	otherType, cut, padded := f, f, f
	otherType.InputElementCoder = "beam:string"
	cut.InputElementBytes = f.InputElementBytes[:10]
	padded.InputElementBytes = append(padded.InputElementBytes, 0)
	for want, damaged := range map[string]weir.Failure{`encoded as "beam:string"`: otherType, "EOF": cut, "left over": padded} {
		_, err := weir.DecodeInput[reading](damaged)
		if err == nil {
			t.Fatalf("got no error, want %q", want)
		}
		wantContains(t, err.Error(), `step "Reject"`, want)
	}
}

func TestNothingIsEncodedUnlessAskedFor(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, "raw").WithOrigin(redacted), "Reject", rejectText))
	j.run()

	f := failures.only()
	if len(f.InputElementBytes)+len(f.OriginElementBytes) > 0 || f.InputElementCoder+f.OriginElementCoder != "" {
		t.Errorf("got %+v", f)
	}
	if _, err := weir.DecodeOrigin[string](f); err == nil || !strings.Contains(err.Error(), "weir.EncodeElements()") {
		t.Errorf("got %v", err)
	}
}

func TestOriginWithItsOwnEncodingAlwaysKeepsItsBytes(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	for name, options := range map[string][]weir.Option{"alone": nil, "with EncodeElements": {weir.EncodeElements()}} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			readings := weir.Apply(start(j, long, "", "error", "panic").WithOrigin(wholeLine), "Read", toReading)
			_, failures := collectResult(j, weir.Apply(readings, "Reject", failReading, options...))
			j.run()

			var got []string
			for _, f := range failures.values() {
				got = append(got, f.OriginElement+","+f.OriginElementCoder+","+string(f.OriginElementBytes))
				if (f.InputElementCoder != "") != (options != nil) {
					t.Errorf("the input's coder is %q", f.InputElementCoder)
				}
			}
			wantInAnyOrder(t, got, []string{"redacted,line/v1," + long, "redacted,line/v1,", "redacted,,", "redacted,,"})
		})
	}
}

func TestBadOriginEncodingIsRefused(t *testing.T) {
	encode := func(string) ([]byte, error) { return nil, nil }
	for want, origin := range map[string]weir.Origin[string]{
		`coder name ""`:                redacted.Encoded("", encode),
		`coder name "beam:string"`:     redacted.Encoded("beam:string", encode),
		"nil function":                 redacted.Encoded("line", nil),
		"after package initialisation": redacted.Encoded("line", encode),
		"zero value":                   weir.Origin[string]{}.Encoded("line", encode),
	} {
		wantContains(t, refusal(func() { start(newJob(t), "a").WithOrigin(origin) }), want)
	}
}

func TestRegisteredCoderEncodesTheInput(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, fragile{[]byte("whole")}), "Reject", rejectFragile, weir.EncodeElements()))
	j.run()

	got, err := weir.DecodeInput[fragile](failures.only())
	if err != nil || string(got.Text) != "whole" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPanickingCoderCostsOnlyTheBytes(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, fragile{[]byte("whole")}), "Break", breakFragile, weir.EncodeElements()))
	j.run()

	if f := failures.only(); f.ExceptionMessage != "no" || f.InputElementCoder != "" || len(f.InputElementBytes) > 0 {
		t.Errorf("got %+v", f)
	}
}

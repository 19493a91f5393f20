package weir_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weirstream/weir"
)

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
	if whole := strings.Repeat("x", 64<<10); weir.NewFailure("Step", whole, io.EOF).InputElement != whole {
		t.Error("an input of exactly the limit was cut")
	}
}

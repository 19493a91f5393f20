package weir_test

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
)

func adder(n int) weir.Step[int, int] {
	return weir.MapFn(func(m int) (int, error) { return m + n, nil })
}

func nested(depth int) weir.Step[int, int] {
	if depth == 0 {
		return adder(1000)
	}
	return nested(depth - 1)
}

var (
	adders    = []weir.Step[int, int]{nested(200)}
	nilStep   = weir.MapFn[string, int](nil)
	nilOrigin = weir.OriginFn[string](nil)
	toChannel = weir.MapFn(func(string) (chan int, error) { return make(chan int), nil })
)

func init() {
	for _, n := range []int{1, 10, 100} {
		adders = append(adders, adder(n))
	}
}

func TestStepsFromOneFactoryStayDistinct(t *testing.T) {
	j := newJob(t)
	c := start(j, 0)
	for i, step := range adders {
		c = weir.Apply(c, fmt.Sprint("Add", i), step)
	}
	output, _ := collectResult(j, c)
	j.run()

	output.want(1111)
}

func TestMistakesAreRefusedAtConstruction(t *testing.T) {
	j := newJob(t)
	lines := beam.Create(j.root, "1")
	in := weir.Of[string](j.root, lines)
	var zero weir.Composer[string]

	for name, c := range map[string]struct {
		mistake func()
		want    []string
	}{
		"late step": {
			func() { weir.Apply(in, "Parse", weir.MapFn(strconv.Atoi)) },
			[]string{`step "Parse"`, "at package level: var myFn = weir.MapFn("},
		},
		"late origin": {
			func() { in.WithOrigin(weir.OriginFn(strings.ToUpper)) },
			[]string{"WithOrigin", "at package level: var myFn = weir.OriginFn("},
		},
		"nil step":        {func() { weir.Apply(in, "Parse", nilStep) }, []string{`step "Parse"`, "nil function"}},
		"nil origin":      {func() { in.WithOrigin(nilOrigin) }, []string{"OriginFn", "nil function"}},
		"zero step":       {func() { weir.Apply(in, "Parse", weir.Step[string, int]{}) }, []string{`step "Parse"`, "weir.MapFn"}},
		"zero Apply":      {func() { weir.Apply(zero, "Parse", number) }, []string{`step "Parse"`, "weir.Of"}},
		"zero WithOrigin": {func() { zero.WithOrigin(verbatim) }, []string{"WithOrigin", "weir.Of"}},
		"zero Result":     {func() { zero.Result() }, []string{"Result", "weir.Of"}},
		"empty name":      {func() { weir.Apply(in, " ", number) }, []string{"name is empty"}},
		"slash in name":   {func() { weir.Apply(in, "a/b", number) }, []string{`step "a/b"`, `contains "/"`}},
		"name used twice": {
			func() { weir.Apply(weir.Apply(in, "Step", words).WithOrigin(verbatim), "Step", number) },
			[]string{`step "Step"`, "earlier step"},
		},
		"output type":   {func() { weir.Apply(in, "Open", toChannel) }, []string{`step "Open"`, "chan int"}},
		"wrong type":    {func() { weir.Of[int](j.root, lines) }, []string{"Of[int]", "holds string"}},
		"keyed input":   {func() { weir.Of[string](j.root, beam.AddFixedKey(j.root, lines)) }, []string{"holds KV<int,string>"}},
		"no scope":      {func() { weir.Of[string](beam.Scope{}, lines) }, []string{"scope is not valid"}},
		"no collection": {func() { weir.Of[string](j.root, beam.PCollection{}) }, []string{"collection is not valid"}},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() { wantContains(t, fmt.Sprint(recover()), c.want...) }()
			c.mistake()
		})
	}
}

// These coders are registered after the steps that use their types are declared.
func init() {
	beam.RegisterCoder(reflect.TypeFor[sealed](), encodeSealed, decodeSealed)
	beam.RegisterCoder(reflect.TypeFor[rope](), encodeRope, decodeRope)
}

type sealed struct{ text string }

func encodeSealed(s sealed) []byte    { return []byte(s.text) }
func decodeSealed(data []byte) sealed { return sealed{string(data)} }

type rope struct {
	Text string
	Next *rope
}

func encodeRope(r rope) []byte    { return []byte(r.Text) }
func decodeRope(data []byte) rope { return rope{Text: string(data)} }

type (
	hidden   struct{ ID, secret string } //nolint:unused // It is there to be refused.
	wrapping struct{ Inner []sealed }
	tree     struct{ Children []tree }
	lists    []lists
	loose    struct{ Extra map[string]any }
	stamp    struct{ At time.Time }
	dated    struct {
		stamp
		Tags  map[string][]int
		Until *time.Time
	}
)

func giving[T any](value T) weir.Step[string, T] {
	return weir.MapFn(func(string) (T, error) { return value, nil })
}

var (
	toHidden   = giving(&hidden{})
	toKVHidden = giving(weir.KV[string, hidden]{})
	toWrapping = giving(wrapping{})
	toTree     = giving(tree{})
	toLists    = giving(lists{})
	toLoose    = giving(loose{})
	toMap      = giving(map[string]int{})
	toAny      = giving[any](1)

	noon    = time.Date(2010, 12, 1, 12, 0, 0, 0, time.UTC)
	toDated = giving(dated{stamp{noon}, map[string][]int{"a": {1}}, &noon})
	toRope  = giving(rope{Text: "knot"})
)

func TestTypesThatBeamWouldLoseAreRefused(t *testing.T) {
	j := newJob(t)
	in := start(j, "a")

	wantRefused(t, in, toHidden, "hidden.secret is unexported, so a shuffle would silently empty it; export it, or register a coder")
	wantRefused(t, in, toKVHidden, "hidden.secret is unexported")
	wantRefused(t, in, toWrapping, "wrapping.Inner.text is unexported", "register a coder for weir_test.wrapping")
	wantRefused(t, in, toTree, "tree.Children makes the type recursive")
	wantRefused(t, in, toLists, "lists contains itself")
	wantRefused(t, in, toLoose, "loose.Extra has the type interface {}")
	wantRefused(t, in, toMap, "a bare map cannot be an element; make it a field of a struct")
	wantRefused(t, in, toAny, "interface {}", "register a coder")
	wantPanic(t, func() { start(j, hidden{}) }, "Of[weir_test.hidden]", "hidden.secret is unexported")
}

func TestTypesThatBeamCanEncodePassAndSurviveAShuffle(t *testing.T) {
	j := newJob(t)
	in := start(j, "a")
	dates, _ := collectResult(j, weir.Apply(in, "Dated", toDated).Reshuffle("SpreadDates"))
	ropes, _ := collectResult(j, weir.Apply(in, "Rope", toRope).Reshuffle("SpreadRopes"))
	j.run()

	if got := dates.only(); !got.At.Equal(noon) || !got.Until.Equal(noon) || len(got.Tags["a"]) != 1 {
		t.Errorf("got %+v", got)
	}
	ropes.want(rope{Text: "knot"})
}

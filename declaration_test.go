package weir_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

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

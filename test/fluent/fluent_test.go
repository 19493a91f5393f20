//go:build go1.27

// Package fluent tests the Apply method. It is apart from the composer's other
// tests so that a second toolchain need not compile two runners.
package fluent

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct"

	"github.com/weirstream/weir"
)

var (
	line   = weir.OriginFn(func(s string) string { return s })
	split  = weir.FlatMapFn(func(s string) ([]string, error) { return strings.Split(s, ","), nil })
	number = weir.MapFn(strconv.Atoi)
	divide = weir.MapFn(func(n int) (int, error) { return 100 / n, nil })
)

func TestFluentChain(t *testing.T) {
	beam.Init()
	p, s := beam.NewPipelineWithRoot()
	res := weir.Of[string](s, beam.Create(s, "4,x", "0")).WithOrigin(line).
		Apply("Split", split).
		Apply("Number", number, weir.MaxConsecutiveFailures(5)).
		Apply("Divide", divide).
		Result()

	// The direct runner calls these closures themselves, on one goroutine.
	var got []string
	beam.ParDo0(s, func(n int) { got = append(got, strconv.Itoa(n)) }, res.Output)
	beam.ParDo0(s, func(f weir.Failure) { got = append(got, f.PipelineStep+" from "+f.OriginElement) }, res.Failures)
	if _, err := direct.Execute(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{"25", "Divide from 0", "Number from 4,x"}) {
		t.Errorf("got %q", got)
	}
}

package weirtest_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/weirtest"
)

type order struct {
	Quantity int
	Tags     []string
}

var (
	line  = weir.OriginFn(func(s string) string { return s })
	parse = weir.MapFn(func(s string) (*order, error) {
		n, err := strconv.Atoi(s)
		return &order{Quantity: n, Tags: []string{s}}, err
	})
	positive = weir.FilterFn(func(o *order) (bool, error) {
		if o.Quantity < 0 {
			return false, errors.New("negative")
		}
		return o.Quantity > 0, nil
	})
)

func orders(_ beam.Scope, in weir.Composer[string]) weir.Composer[*order] {
	return weir.Apply(weir.Apply(in.WithOrigin(line), "Parse", parse), "Validate", positive)
}

func TestRunReturnsTypedOutputsAndFailures(t *testing.T) {
	outputs, failures := weirtest.Run(t, []string{"2", "x", "0", "-1"}, orders)

	if diff := cmp.Diff([]*order{{Quantity: 2, Tags: []string{"2"}}}, outputs); diff != "" {
		t.Errorf("outputs (-want +got):\n%s", diff)
	}
	var got []string
	for _, f := range failures {
		got = append(got, f.PipelineStep+" "+f.OriginElement)
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{"Parse x", "Validate -1"}) {
		t.Errorf("failures: %q", got)
	}
}

func TestRunOnNoInputsReturnsNothing(t *testing.T) {
	if outputs, failures := weirtest.Run(t, nil, orders); len(outputs)+len(failures) > 0 {
		t.Errorf("got %v and %v", outputs, failures)
	}
}

func TestRunKeepsEmptyAndBinaryText(t *testing.T) {
	inputs := []string{"", "", "\xff\n"}
	outputs, _ := weirtest.Run(t, inputs, func(_ beam.Scope, in weir.Composer[string]) weir.Composer[string] { return in })
	slices.Sort(outputs)
	if !slices.Equal(outputs, inputs) {
		t.Errorf("got %q", outputs)
	}
}

func init() { beam.RegisterFunction(crash) }

func crash(*order) error { return errors.New("out of ink") }

type recorder struct {
	testing.TB
	fatal    string
	cleanups []func()
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.fatal = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestRunFailsTheTestWhenTheJobFails(t *testing.T) {
	fatal := fatalOf(t, func(t testing.TB) {
		weirtest.Run(t, []string{"1"}, func(s beam.Scope, in weir.Composer[string]) weir.Composer[*order] {
			out := orders(s, in)
			beam.ParDo0(s, crash, out.Result().Output)
			return out
		})
	})
	if !strings.Contains(fatal, "out of ink") {
		t.Errorf("the test failed with %q", fatal)
	}
}

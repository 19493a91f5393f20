package gosdk_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/gosdk"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kafkaio"
)

func TestMain(m *testing.M) {
	flag.Parse()
	beam.Init()
	os.Exit(m.Run())
}

func init() { declare(numbers, pairs, records, double) }

func declare(doFns ...any) {
	for _, fn := range doFns {
		beam.RegisterDoFn(fn)
	}
}

// These give a collection its type. A test supplies the elements itself.
func numbers([]byte, func(int64))          {}
func pairs([]byte, func(string, int64))    {}
func records([]byte, func(kafkaio.Record)) {}

func double(n int64) int64 { return 2 * n }

// input returns a collection at which a stage starts.
func input(s beam.Scope, typed any) beam.PCollection {
	return beam.Reshuffle(s, beam.ParDo(s, typed, beam.Impulse(s)))
}

// output makes a collection an output of its stage.
func output(s beam.Scope, c beam.PCollection) { beam.Reshuffle(s, c) }

func pipelineOf(build func(beam.Scope)) *beam.Pipeline {
	p, s := beam.NewPipelineWithRoot()
	build(s)
	return p
}

func planOf(t *testing.T, build func(beam.Scope)) *plan.Plan {
	t.Helper()
	planned, err := gosdk.Plan(t.Context(), pipelineOf(build))
	must(t, err)
	return planned
}

// stepUnder returns the first of a stage's steps in a scope, or "".
func stepUnder(stage *plan.Stage, scope string) string {
	for _, step := range stage.Steps {
		if strings.HasPrefix(step, scope+"/") {
			return step
		}
	}
	return ""
}

// stageUnder returns the last stage that has a step in a scope.
func stageUnder(t *testing.T, planned *plan.Plan, scope string) *plan.Stage {
	t.Helper()
	for _, op := range slices.Backward(planned.Ops) {
		if stage, ok := op.Spec.(*plan.Stage); ok && stepUnder(stage, scope) != "" {
			return stage
		}
	}
	t.Fatalf("no stage has a step under %q in\n%v", scope, planned)
	return nil
}

func open(t *testing.T, stage *plan.Stage) bundle.Processor {
	t.Helper()
	p, err := gosdk.InProcess{}.Open(stage)
	must(t, err)
	return p
}

// openSteps opens the stage of the steps that build adds after a collection of the given type.
func openSteps(t *testing.T, typed any, build func(beam.Scope, beam.PCollection) beam.PCollection) bundle.Processor {
	t.Helper()
	planned := planOf(t, func(s beam.Scope) { output(s, build(s.Scope("Tested"), input(s, typed))) })
	return open(t, stageUnder(t, planned, "Tested"))
}

func openDoFn(t *testing.T, typed, fn any) bundle.Processor {
	t.Helper()
	return openSteps(t, typed, func(s beam.Scope, in beam.PCollection) beam.PCollection { return beam.ParDo(s, fn, in) })
}

func bundleOf(elements ...[]byte) *bundle.Bundle {
	return &bundle.Bundle{Data: slices.Concat(elements...), Count: len(elements), Output: func(int, []byte) error { return nil }}
}

// process runs a bundle, and returns the elements of all its outputs.
func process(t *testing.T, p bundle.Processor, b *bundle.Bundle) (out [][]byte, result bundle.Result) {
	t.Helper()
	b.Output = func(_ int, elem []byte) error {
		out = append(out, bytes.Clone(elem))
		return nil
	}
	result, err := p.Process(t.Context(), b)
	must(t, err)
	return out, result
}

// at encodes an element of the global window.
func at(time window.Time, body ...[]byte) []byte { return inPane(time, window.NoFiring, body...) }

func inPane(time window.Time, pane window.Pane, body ...[]byte) []byte {
	return append(element.GlobalWindows.AppendHeader(nil, time, window.Global, pane), slices.Concat(body...)...)
}

// within encodes an element of the window that starts at its time, and lasts a second.
func within(start window.Time, body ...[]byte) []byte {
	header := element.IntervalWindows.AppendHeader(nil, start, window.Window{Start: start, End: start + 1000}, window.NoFiring)
	return append(header, slices.Concat(body...)...)
}

func number(n int64) []byte { return binary.AppendUvarint(nil, uint64(n)) }

func text(s string) []byte { return wire.AppendBytes(nil, s) }

func pagesOf(pages ...[]byte) bundle.Pages {
	return func() (page []byte, _ error) {
		if len(pages) > 0 {
			page, pages = pages[0], pages[1:]
		}
		return page, nil
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantElements(t *testing.T, got [][]byte, want ...[]byte) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("elements (-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error should say %q, and is: %v", part, err)
		}
	}
}

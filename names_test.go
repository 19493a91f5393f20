package weir_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	v1pb "github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/protox"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir"
)

// Runners store the names of transforms and coders with a pipeline's state, and
// dead letters store the names of errors. Most of them come from Go's package and
// type names, so these tests hold them to what the first release gave. A line of
// testdata/names may be added, but not changed.

func init() {
	register.Function2x0(sampleTexts)
	register.Function1x2(keyedByItself)
	register.Function3x0(passOrFail)
}

func sampleTexts(_ []byte, emit func(string)) {
	for _, text := range []string{"error", "marked", "panic", "marked panic", "deep panic", "nil"} {
		emit(text)
	}
}

func keyedByItself(text string) (string, string) { return text, text }

func passOrFail(text string, _ func(string), fail func(weir.Failure)) {
	fail(weir.NewFailure("Transform", text, weir.Fatal(io.EOF)))
}

type sample struct{ Text string }

func toSample(text string) (*sample, error) {
	switch text {
	case "error":
		return nil, io.EOF
	case "marked":
		return nil, weir.Transient(io.EOF)
	case "panic":
		descend(1, "boom")
	case "marked panic":
		descend(0, weir.Transient(io.EOF))
	case "deep panic":
		descend(500, "boom")
	}
	return nil, nil //nolint:nilnil // It gives Weir's own error.
}

type sampleStep struct{}

func (*sampleStep) Process(_ context.Context, text string, emit func(*sample)) error {
	out, err := toSample(text)
	emit(out)
	return err
}

type sampleFn struct{ Setting int }

func (*sampleFn) ProcessElement(text string) (*sample, error) { return toSample(text) }

type sidesStep struct {
	Setting string
	Value   weir.SideValue[string]
	Iter    weir.SideIter[string]
	Map     weir.SideMap[string, string]
}

func (*sidesStep) Process(context.Context, string, func(string)) error { return nil }

var (
	namedOrigin  = weir.OriginFn(strings.ToUpper)
	namedEncoded = namedOrigin.Encoded("text", func(text string) ([]byte, error) { return []byte(text), nil })
	namedInput   = weir.InputFn(func(string) string { panic(weir.Fatal(errors.New("secret"))) })

	namedMap     = weir.MapFn(toSample)
	namedFlatMap = weir.FlatMapFn(func(string) ([]string, error) { return nil, nil })
	namedFilter  = weir.FilterFn(func(string) (bool, error) { return true, nil })
	namedStruct  = weir.StructFn[*sampleStep]()(&sampleStep{})
	namedSides   = weir.StructFn[*sidesStep]()
	namedFn      = weir.AdaptFn[string, *sample](toSample)
	namedSideFn  = weir.AdaptFn[string, string](func(text string, _ func(*string) bool) string { return text })
	namedDoFn    = weir.AdaptDoFn[string, *sample, *sampleFn]()(&sampleFn{Setting: 1})
	namedKV      = weir.MapFn(func(kv weir.KV[string, string]) (weir.KV[string, sample], error) {
		return weir.KV[string, sample]{Key: kv.Key}, nil
	})
	namedBatch     = weir.BatchFn(2, func(context.Context, []string) ([]weir.Outcome[string], error) { return nil, nil })
	namedGroup     = weir.FilterFn(func(weir.KV[string, []sample]) (bool, error) { return true, nil })
	namedTransform = weir.Transform[string, string](func(s beam.Scope, _ string, in beam.PCollection) weir.Result {
		output, failures := beam.ParDo2(s, passOrFail, in)
		return weir.Result{Output: output, Failures: failures}
	})
)

func wantNames(t *testing.T, file string, entries []string) {
	t.Helper()
	slices.Sort(entries)
	got := strings.Join(entries, "")
	want, err := os.ReadFile(path.Join("testdata/names", file))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("-released +now:\n%s", diff)
	}
}

func everyKindOfStep(s beam.Scope) {
	texts := beam.ParDo(s, sampleTexts, beam.Impulse(s))
	pairs := beam.ParDo(s, keyedByItself, texts)
	sides := namedSides(&sidesStep{
		Setting: "a",
		Value:   weir.SideValue[string]{From: texts},
		Iter:    weir.SideIter[string]{From: texts},
		Map:     weir.SideMap[string, string]{From: pairs},
	})

	weir.Of[string](s.Scope("Empty"), texts).Result()

	c := weir.Of[string](s.Scope("Untracked"), texts)
	c = weir.Apply(c, "FlatMap", namedFlatMap, weir.Retry(3, time.Second, time.Minute), weir.MaxConsecutiveFailures(5))
	c = weir.Apply(c.With(namedInput), "Filter", namedFilter, weir.EncodeElements()).With(weir.DefaultInput())
	c = weir.Apply(c.Reshuffle("Reshuffle"), "Transform", namedTransform)
	c = weir.Apply(c, "Sides", sides)
	weir.Apply(c, "DoFn", namedDoFn).Result()

	c = weir.Of[string](s.Scope("Tracked"), texts).WithOrigin(namedOrigin)
	c = weir.Apply(weir.Apply(c, "First", namedFilter), "Second", namedFilter)
	c = weir.Apply(c, "Fn", namedSideFn.WithSideInputs(texts)).Reshuffle("Reshuffle")
	c = weir.Apply(c.WithCopiedOrigin(namedEncoded), "Copied", namedFilter)
	c = weir.Apply(c.WithCopiedOrigin(namedOrigin), "CopiedSides", sides)
	weir.Apply(c.WithoutOrigin(), "Map", namedMap).Result()

	c = weir.Of[string](s.Scope("Pooled"), texts).WithOrigin(namedOrigin)
	weir.Apply(weir.Apply(c, "Concurrent", namedFilter, weir.ConcurrentUnordered(2)), "Batch", namedBatch).Result()

	everyStepWithState(s.Scope("Stateful"), texts)

	keyed := weir.ResultKV(weir.Apply(weir.OfKV[string, string](s.Scope("Keyed"), pairs), "Map", namedKV))
	groups := weir.OfGroups[string, sample](s.Scope("Grouped"), beam.GroupByKey(s, keyed.Output))
	weir.Apply(groups, "Filter", namedGroup).Result()
}

type namedState struct{ Count weir.ValueState[int] }

func (*namedState) Process(context.Context, string, string, func(string)) error { return nil }

var (
	namedDedupe    = weir.DedupeFn(strings.ToLower)
	namedKeyed     = weir.KeyedFn[*namedState](strings.ToLower)
	namedJoin      = weir.JoinFn(strings.ToLower, strings.ToLower, func(left, _ string) (string, error) { return left, nil })
	namedAggregate = weir.AggregateFn(func(text string) (string, int, error) { return text, 1, nil }, func(a, b int) int { return a + b })
)

func everyStepWithState(s beam.Scope, texts beam.PCollection) {
	c := weir.Of[string](s, texts).WithOrigin(namedOrigin)
	left, right := weir.Branch(weir.Apply(c, "Dedupe", namedDedupe(time.Hour)), "Branch", namedFilter)
	pairs, onlyLeft, onlyRight := weir.OuterJoin(weir.Apply(left, "Keyed", namedKeyed(&namedState{})), right, "Join", namedJoin.Within(time.Minute))
	weir.Failures(weir.Apply(pairs.Merge("Merge", onlyLeft, onlyRight), "Aggregate", namedAggregate(window.NewFixedWindows(time.Minute))))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// These numbers depend on the layout of this file, and on the tests that ran before.
var incidental = regexp.MustCompile(`(names_test\.go:|"ID":)[1-9]\d*`)

// describeDoFn returns the name by which a worker finds a DoFn, and its configuration.
func describeDoFn(t *testing.T, payload []byte) string {
	var parDo pipepb.ParDoPayload
	var transform v1pb.TransformPayload
	must(t, proto.Unmarshal(payload, &parDo))
	must(t, protox.DecodeBase64(string(parDo.GetDoFn().GetPayload()), &transform))
	fn := transform.GetEdge().GetFn()
	name := fn.GetFn().GetName() + fn.GetType().GetElement().GetExternalKey()
	return strings.TrimSpace(name + " " + incidental.ReplaceAllString(fn.GetOpt(), "${1}N"))
}

func describeCoder(t *testing.T, coders map[string]*pipepb.Coder, id string) string {
	var parts []string
	switch spec := coders[id].GetSpec(); spec.GetUrn() {
	case "beam:coder:row:v1":
		var schema pipepb.Schema
		must(t, proto.Unmarshal(spec.GetPayload(), &schema))
		parts = append(parts, schema.GetId())
		for _, field := range schema.GetFields() {
			kind := field.GetType().GetLogicalType().GetUrn()
			if kind == "" {
				kind = field.GetType().GetAtomicType().String()
			}
			parts = append(parts, field.GetName()+" "+kind)
		}
	case "beam:go:coder:custom:v1":
		var custom v1pb.CustomCoder
		must(t, protox.DecodeBase64(string(spec.GetPayload()), &custom))
		parts = append(parts, custom.GetName(), custom.GetType().GetExternalKey(), custom.GetEnc().GetName(), custom.GetDec().GetName())
	}
	for _, part := range coders[id].GetComponentCoderIds() {
		parts = append(parts, describeCoder(t, coders, part))
	}
	return fmt.Sprintf("%s(%s)", coders[id].GetSpec().GetUrn(), strings.Join(parts, ", "))
}

func TestTransformsAndCodersKeepTheirNames(t *testing.T) {
	p, s := beam.NewPipelineWithRoot()
	everyKindOfStep(s)
	edges, _, err := p.Build()
	must(t, err)
	pipeline, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}})
	must(t, err)

	components := pipeline.GetComponents()
	var entries []string
	for _, transform := range components.GetTransforms() {
		if strings.Contains(transform.GetUniqueName(), "/Reshuffle/Reshuffle/") {
			continue // The parts of a reshuffle are Beam's to name.
		}
		entry := strings.TrimSpace(transform.GetUniqueName()+" "+transform.GetSpec().GetUrn()) + "\n"
		if len(transform.GetSubtransforms()) > 0 {
			entries = append(entries, entry)
			continue
		}
		if transform.GetSpec().GetUrn() == graphx.URNParDo {
			entry += "\t" + describeDoFn(t, transform.GetSpec().GetPayload()) + "\n"
		}
		for _, tag := range slices.Sorted(maps.Keys(transform.GetOutputs())) {
			coder := components.GetPcollections()[transform.GetOutputs()[tag]].GetCoderId()
			entry += fmt.Sprintf("\t%s: %s\n", tag, describeCoder(t, components.GetCoders(), coder))
		}
		entries = append(entries, entry)
	}
	wantNames(t, "graph.txt", entries)
}

// describeStack names the frames of this file, shows where Weir's own lie, and counts repeats.
func describeStack(stack string) string {
	var frames []string
	for lines := range slices.Chunk(slices.Collect(strings.Lines(stack)), 2) {
		switch name := strings.TrimSpace(lines[0]); {
		case len(lines) == 1 || strings.Contains(lines[1], "names_test.go") || strings.Contains(lines[1], "descend.go"):
			frames = append(frames, path.Base(name))
		case strings.HasPrefix(name, "github.com/weirstream/weir"):
			frames = append(frames, "Weir")
		case !strings.HasPrefix(name, "reflect."):
			frames = append(frames, name)
		}
	}
	var text string
	for len(frames) > 0 {
		n := 1
		for n < len(frames) && frames[n] == frames[0] {
			n++
		}
		text, frames = text+fmt.Sprintf("\t%d of %s\n", n, frames[0]), frames[n:]
	}
	return text
}

func TestFailuresAndMetricsKeepTheirNames(t *testing.T) {
	j := newJob(t)
	in := weir.Of[string](j.root, beam.ParDo(j.root, sampleTexts, beam.Impulse(j.root)))
	failures := collect[weir.Failure](j, beam.Flatten(j.root,
		weir.Apply(in, "Map", namedMap).Result().Failures,
		weir.Apply(in.WithCopiedOrigin(namedOrigin), "Copied", namedMap, weir.EncodeElements()).Result().Failures,
		weir.Apply(in.WithOrigin(namedEncoded), "Struct", namedStruct).Result().Failures,
		weir.Apply(in, "Fn", namedFn, namedInput).Result().Failures,
		weir.Apply(in, "DoFn", namedDoFn, weir.Retry(2, 0, 0)).Result().Failures,
		weir.Apply(in, "Transform", namedTransform).Result().Failures,
	))
	result := ptest.RunAndValidate(t, j.pipeline)

	var entries []string
	for _, f := range failures.values() {
		entries = append(entries, fmt.Sprintf("%s(%s) from %q: %s %q, %d attempts, coders %q and %q\n%s", f.PipelineStep, f.InputElement, f.OriginElement,
			f.ExceptionType, f.ExceptionMessage, f.Attempts, f.InputElementCoder, f.OriginElementCoder, describeStack(f.StackTrace)))
	}
	for _, c := range result.Metrics().AllMetrics().Counters() {
		if strings.HasPrefix(c.Namespace(), "weir") {
			entries = append(entries, fmt.Sprintf("counter %s %s = %d\n", c.Namespace(), c.Name(), c.Result()))
		}
	}
	wantNames(t, "failures.txt", entries)
}

// descend panics under depth more calls. The directive gives it a short file name,
// so that its stack fits in a Failure wherever the source lies.
//
//line /descend.go:1
func descend(depth int, value any) {
	if depth == 0 {
		panic(value)
	}
	descend(depth-1, value)
}

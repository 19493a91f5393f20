package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

func everyStatefulStep(s beam.Scope, in beam.PCollection) {
	combine(s, in)
	beam.ParDo(s.Scope("Group"), sum, beam.GroupByKey(s.Scope("Group"), in))
	beam.ParDo0(s.Scope("Joined"), join, beam.CoGroupByKey(s.Scope("Join"), in, beam.ParDo(s.Scope("Right"), pass, in)))
	beam.ParDo(s.Scope("Keep"), newStateful(), beam.Reshuffle(s.Scope("Spread"), in))
	beam.ParDo0(s.Scope("Look"), withSide, beam.ParDo(s.Scope("Split"), &splittable{}, in), beam.SideInput{Input: in})
}

func storedIDs(planned *plan.Plan) map[string]uint32 {
	ids := map[string]uint32{}
	for _, op := range planned.Ops {
		if op.Stateful() {
			ids[op.Name] = op.ID
		}
	}
	return ids
}

// The SDK numbers its transforms by position, and puts that number in the names of a CoGroupByKey's parts.
func TestStoredNamesStayWhenAStepIsInsertedBeforeThem(t *testing.T) {
	before := build(t, marshal(t, everyStatefulStep))
	after := build(t, marshal(t, func(s beam.Scope, in beam.PCollection) {
		everyStatefulStep(s, beam.ParDo(s.Scope("Inserted"), pass, in))
	}))
	if diff := cmp.Diff(storedIDs(before), storedIDs(after)); diff != "" {
		t.Errorf("names and ids (-before +after):\n%s", diff)
	}
	if diff := cmp.Diff(before.Manifest(4), after.Manifest(4)); diff != "" {
		t.Errorf("manifest (-before +after):\n%s", diff)
	}
}

func TestThePlanDoesNotDependOnTheOrderOfTheRootsAndLeavesThePipelineAlone(t *testing.T) {
	pipeline := marshal(t, everyStatefulStep)
	given := proto.CloneOf(pipeline)
	first := build(t, pipeline)
	if !proto.Equal(pipeline, given) {
		t.Error("planning has changed the pipeline")
	}
	slices.Reverse(pipeline.RootTransformIds)
	wantOps(t, build(t, pipeline), first.String())
}

// Stored keys have these ids, and the state topic has this manifest.
func TestTheManifestDescribesWhatIsStoredAndNothingElse(t *testing.T) {
	planned := build(t, marshal(t, func(s beam.Scope, in beam.PCollection) {
		both := beam.Flatten(s, in, beam.ParDo(s.Scope("A"), newStateful(), in))
		beam.ParDo(s, sum, beam.GroupByKey(s.Scope("B"), beam.WindowInto(s, window.NewFixedWindows(time.Minute), both)))
	}))
	const pairs, global, minutes = "kv<string_utf8, varint>", "global", "fixed(60000ms)"
	want := wire.Manifest{Version: wire.Version, Slots: 3, Steps: map[string]wire.Step{
		"Source/Impulse":                 {Kind: "impulse"},
		"A/plan_test.stateful (shuffle)": {Kind: "shuffle by key", Coder: pairs, Windowing: global},
		"A/plan_test.stateful": {Kind: "stateful DoFn", Coder: pairs, Windowing: global, Cells: map[string]string{
			"state count": "value varint", "state seen": "map string_utf8 bool", "timer end": "EVENT_TIME",
		}},
		"B/CoGBK (shuffle)": {Kind: "shuffle by key", Coder: pairs, Windowing: minutes},
		"B/CoGBK":           {Kind: "grouping", Coder: pairs, Windowing: minutes},
	}}
	if diff := cmp.Diff(want, planned.Manifest(3)); diff != "" {
		t.Errorf("manifest (-want +got):\n%s", diff)
	}
	if id := storedIDs(planned)["B/CoGBK"]; id != 0x9280e7db {
		t.Errorf("the grouping's id is %#x, which is not the CRC-32 of its name", id)
	}
}

func TestTheManifestHasAReadsTopicAndNoPassword(t *testing.T) {
	cluster := spec.Cluster{Properties: map[string]string{"sasl.jaas.config": "swordfish"}}
	for want, read := range map[string]spec.Read{
		"Kafka read of topic in":               {Cluster: cluster, Topic: "in"},
		"Kafka read of topic in up to its end": {Cluster: cluster, Topic: "in", Bounded: true},
	} {
		manifest := planWithKafka(t, read).Manifest(1)
		if diff := cmp.Diff(map[string]wire.Step{"Source/plan_test.emit": {Kind: want}}, manifest.Steps); diff != "" {
			t.Errorf("steps (-want +got):\n%s", diff)
		}
		if stored := string(manifest.Encode()); strings.Contains(stored, "swordfish") {
			t.Errorf("the manifest has the password: %s", stored)
		}
	}
}

type order struct {
	ID    int64
	Lines []struct{ Item string }
	Note  *string
}

func orders([]byte, func(order))             {}
func counts([]byte, func(int))               {}
func flags([]byte, func([]byte, bool))       {}
func series([]byte, func(string, []float64)) {}

func init() {
	for _, fn := range []any{orders, counts, flags, series} {
		beam.RegisterDoFn(fn)
	}
}

func TestACoderIsDescribedByWhatItsBytesMean(t *testing.T) {
	for want, fn := range map[string]any{
		"{ID int64, Lines []{Item string}, Note *string}": orders,
		"varintz<int>":                      counts,
		"kv<bytes, bool>":                   flags,
		"kv<string_utf8, iterable<double>>": series,
	} {
		p, s := beam.NewPipelineWithRoot()
		beam.Reshuffle(s.Scope("A"), beam.ParDo(s, fn, beam.Impulse(s)))
		if got := build(t, marshalPipeline(t, p)).Manifest(1).Steps["A/Reshuffle"].Coder; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

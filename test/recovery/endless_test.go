package recovery

import (
	"context"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(sizeOfValue, plusSideValues) }

func sizeOfValue(r kafkaio.Record) int { return len(r.Value) }

func plusSideValues(n int, side func(*int) bool) int {
	_, sum := steps.SumGroup(0, side)
	return n + sum
}

func TestWhatWaitsForTheEndOfAnUnboundedGlobalWindowIsNamedAtTheStart(t *testing.T) {
	j := harness.NewJob(t, 1)
	s := j.S
	stream := beam.ParDo(s, sizeOfValue, kafkaio.Read(s, j.Cluster(), "in"))
	bounded := beam.ParDo(s, sizeOfValue, kafkaio.Read(s, j.Cluster(), "in", kafkaio.StopAtEnd()))
	each, atEnd := trigger.Repeat(trigger.AfterCount(1)), trigger.AfterEndOfWindow()
	for name, in := range map[string]beam.PCollection{
		"stream":    stream,
		"flattened": beam.Flatten(s, bounded, stream),
		"atEnd":     steps.Globally(s, stream, atEnd),
		"all":       steps.Globally(s, stream, trigger.AfterAll([]trigger.Trigger{each, atEnd})),

		"bounded":  bounded,
		"windowed": steps.Fixed(s, time.Minute, stream),
		"each":     steps.Globally(s, stream, each),
		"early":    steps.Globally(s, stream, trigger.AfterEndOfWindow().EarlyFiring(each)),
		"any":      steps.Globally(s, stream, trigger.AfterAny([]trigger.Trigger{atEnd, each})),
		"joined":   beam.ParDo(s, plusSideValues, bounded, steps.Side(steps.Globally(s, stream, each))),
	} {
		beam.GroupByKey(s.Scope(name+".group"), steps.Keyed(s, 2, in))
		beam.Combine(s.Scope(name+".combine"), steps.Add, in)
		beam.ParDo(s.Scope(name+".side"), plusSideValues, steps.Fixed(s, time.Minute, stream), steps.Side(in))
	}
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := j.Try(stopped); err != nil {
		t.Fatal(err)
	}

	var got, want []string
	for _, m := range regexp.MustCompile(`level=WARN msg="[^"]*will never emit.* step="?([\w.]+)`).FindAllStringSubmatch(j.Log.String(), -1) {
		got = append(got, m[1])
	}
	for _, name := range []string{"all", "atEnd", "flattened", "stream"} {
		want = append(want, name+".combine", name+".group", name+".side")
	}
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("the steps in warnings (-want +got):\n%s", diff)
	}
}

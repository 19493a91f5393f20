package test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/periodic"
)

func init() { declare(stateful{}, finalizing) }

type stateful struct{ Seen state.Value[int] }

func (*stateful) ProcessElement(state.Provider, int, int) {}

func finalizing(beam.BundleFinalization, int, int) {}

func TestWhatCannotRunIsRefusedBeforeAnyTopicExists(t *testing.T) {
	grouping := func(fn *window.Fn, opts ...beam.WindowIntoOption) func(beam.Scope, beam.PCollection) {
		return func(s beam.Scope, pairs beam.PCollection) { beam.GroupByKey(s, beam.WindowInto(s, fn, pairs, opts...)) }
	}
	for feature, build := range map[string]func(s beam.Scope, pairs beam.PCollection){
		"session windows":  grouping(window.NewSessions(time.Minute)),
		"trigger":          grouping(window.NewGlobalWindows(), beam.Trigger(trigger.Repeat(trigger.AfterCount(2)))),
		"allowed lateness": grouping(window.NewFixedWindows(time.Minute), beam.AllowedLateness(time.Hour)),
		"user state": func(s beam.Scope, c beam.PCollection) {
			beam.ParDo0(s, &stateful{state.MakeValueState[int]("seen")}, c)
		},
		"bundle finalization": func(s beam.Scope, c beam.PCollection) { beam.ParDo0(s, finalizing, c) },
		"unbounded splittable DoFn": func(s beam.Scope, _ beam.PCollection) {
			periodic.Impulse(s, time.Unix(0, 0), time.Unix(1, 0), time.Second, false)
		},
		"teststream": func(s beam.Scope, _ beam.PCollection) {
			events := teststream.NewConfig()
			if err := events.AddElements(0, "a"); err != nil {
				t.Fatal(err)
			}
			teststream.Create(s, events)
		},
	} {
		t.Run(feature, func(t *testing.T) {
			j := newJob(t, 4)
			build(j.s.Scope("Fancy"), keyed(j.s, 2, numbers(j.s, 4)))
			j.fails(`"Fancy/`, feature)
			if topics := j.broker.topics(j.opts.ApplicationID); len(topics) > 0 {
				t.Errorf("the refused job created %v", topics)
			}
		})
	}
}

type unregistered struct{}

func (*unregistered) ProcessElement(int) {}

func TestAnUnregisteredDoFnIsRefusedByName(t *testing.T) {
	j := newJob(t, 1)
	beam.ParDo0(j.s, &unregistered{}, numbers(j.s, 1))
	j.fails("*test.unregistered must be registered")
}

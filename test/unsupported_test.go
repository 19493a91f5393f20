package test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"
)

func init() { declare(stateful{}) }

type stateful struct{ Seen state.Value[int] }

func (*stateful) ProcessElement(state.Provider, int, int) {}

func TestWhatCannotRunIsRefusedBeforeAnyTopicExists(t *testing.T) {
	for feature, build := range map[string]func(s beam.Scope, pairs beam.PCollection){
		"session windows": func(s beam.Scope, c beam.PCollection) {
			beam.ParDo0(s, &stateful{state.MakeValueState[int]("seen")}, beam.WindowInto(s, window.NewSessions(time.Minute), c))
		},
		"the transform example:unknown:v1": func(s beam.Scope, c beam.PCollection) {
			beam.External(s, "example:unknown:v1", nil, []beam.PCollection{c}, nil, true)
		},
		"a pipeline has one clock": func(s beam.Scope, _ beam.PCollection) {
			events := teststream.NewConfig()
			if err := events.AddElements(0, "a"); err != nil {
				t.Fatal(err)
			}
			teststream.Create(s, events)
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

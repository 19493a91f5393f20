package model

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(valuesOfKey{}) }

// event is a local type so that its literals need no field names.
type event steps.TimedPair

// events is a KV<string,int> with the events' times, spread over the slots.
func events(s beam.Scope, all ...event) beam.PCollection {
	s = s.Scope("events")
	pairs := make([]steps.TimedPair, len(all))
	for i, e := range all {
		pairs[i] = steps.TimedPair(e)
	}
	return beam.ParDo(s, steps.EmitAtItsTime, beam.Reshuffle(s, beam.CreateList(s, pairs)))
}

func sliding(s beam.Scope, period, size time.Duration, col beam.PCollection) beam.PCollection {
	return beam.WindowInto(s, window.NewSlidingWindows(period, size), col)
}

// valuesOf is the values of one key, so that one TestStream can feed several branches.
func valuesOf(s beam.Scope, key string, pairs beam.PCollection) beam.PCollection {
	return beam.ParDo(s, &valuesOfKey{key}, pairs)
}

type valuesOfKey struct{ Key string }

func (f *valuesOfKey) ProcessElement(key string, v int, emit func(int)) {
	if key == f.Key {
		emit(v)
	}
}

// requireOrder requires that exactly these values have appeared, in this order.
func requireOrder(j *harness.Job, tr *harness.Trace, want ...string) {
	j.T.Helper()
	if diff := cmp.Diff(want, tr.Texts()); diff != "" {
		j.T.Errorf("elements in order (-want +got):\n%.2000s", diff)
	}
}

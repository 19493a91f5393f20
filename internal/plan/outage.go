package plan

import (
	"encoding/json"
	"fmt"
	"time"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// Outage is the policy of a step that pauses while a dependency is down. Such a step is the first
// of its stage, so an element that it has failed on has had no effect, and can wait in state.
type Outage struct {
	// After is the number of elements in a row whose failures pause the step.
	After int
	// The time between two probes starts at First and doubles up to Longest.
	First, Longest time.Duration
	// PerWindow is set if the step is called once for each window of an element, and so may fail in one alone.
	PerWindow bool
}

const outageAnnotation = "weir:outage:v1"

// Annotate gives a ParDo the policy, for Build to find.
func (o Outage) Annotate(parDo *pipepb.PTransform) error { return annotate(parDo, outageAnnotation, o) }

// outageOf returns a step's policy, or nil. A harness cannot hand an element back, so its steps have none.
func (b *builder) outageOf(s step) (policy *Outage, err error) {
	if annotation, ok := s.GetAnnotations()[outageAnnotation]; ok && !b.portable {
		if err := json.Unmarshal(annotation, &policy); err != nil {
			return nil, fmt.Errorf("reading its outage policy: %w", err)
		}
	}
	return policy, nil
}

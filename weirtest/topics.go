package weirtest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/plan"
)

// topics knows which names a test may use, and how far it has come in each topic.
type topics struct {
	// inputs has the topics that the pipeline reads, with the number of records without a key that were put there.
	inputs map[string]int
	// outputs has those that it writes or has written before a restart, with the number of records that the test has read.
	outputs map[string]int
	// catalog has the pipeline's resumable steps.
	catalog resume.Catalog
}

func newTopics() topics { return topics{outputs: map[string]int{}} }

func (ts *topics) learn(p *plan.Plan) {
	before := ts.inputs
	ts.inputs, ts.catalog = map[string]int{}, nil
	for _, op := range p.Ops {
		switch step := op.Spec.(type) {
		case *plan.Source:
			if step.Resumes {
				ts.catalog = step.Catalog
			} else {
				ts.inputs[step.Topic] = before[step.Topic]
			}
		case *plan.Sink:
			if _, known := ts.outputs[step.Topic]; !known {
				ts.outputs[step.Topic] = 0
			}
		}
	}
}

func (ts *topics) checkInput(topic string) error { return checkAmong(ts.inputs, topic, "read") }

func (ts *topics) checkOutput(topic string) error { return checkAmong(ts.outputs, topic, "write") }

// checkUsed refuses a setting for a topic that the pipeline neither reads nor writes.
func (ts *topics) checkUsed(settings map[string]int) error {
	used := maps.Clone(ts.inputs)
	maps.Copy(used, ts.outputs)
	for _, topic := range slices.Sorted(maps.Keys(settings)) {
		if err := checkAmong(used, topic, "use"); err != nil {
			return err
		}
	}
	return nil
}

func checkAmong(known map[string]int, topic, verb string) error {
	if _, ok := known[topic]; ok {
		return nil
	}
	return fmt.Errorf("the pipeline does not %s topic %q; it %ss %q", verb, topic, verb, slices.Sorted(maps.Keys(known)))
}

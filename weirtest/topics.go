package weirtest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/plan"
)

// topics knows which names a test may use, and how far it has come in each topic.
type topics struct {
	// inputs has the topics that the pipeline reads, with the number of records without a key that were put there.
	inputs map[string]int
	// patterns has the reads that may have further topics.
	patterns []*plan.Source
	// outputs has those that it writes or has written before a restart, with the number of records that the test has read.
	outputs map[string]int
	// catalog has the pipeline's resumable steps.
	catalog resume.Catalog
}

func newTopics() topics { return topics{outputs: map[string]int{}} }

func (ts *topics) learn(p *plan.Plan) {
	before := ts.inputs
	ts.inputs, ts.patterns, ts.catalog = map[string]int{}, nil, nil
	for _, op := range p.Ops {
		switch step := op.Spec.(type) {
		case *plan.Source:
			if step.Resumes {
				ts.catalog = step.Catalog
				continue
			}
			for _, topic := range step.Named() {
				ts.inputs[topic] = before[topic]
			}
			if step.Topics.IsPattern() {
				ts.patterns = append(ts.patterns, step)
			}
		case *plan.Sink:
			for _, topic := range step.Targets() {
				if _, known := ts.outputs[topic]; !known {
					ts.outputs[topic] = 0
				}
			}
		}
	}
}

func checkLoops(p *plan.Plan) error {
	for _, op := range p.Ops {
		if source, ok := op.Spec.(*plan.Source); ok {
			if err := p.CheckLoop(source, replay.LedgerTopic); err != nil {
				return fmt.Errorf("step %q: %w", op.Step, err)
			}
		}
	}
	return nil
}

func (ts *topics) checkInput(topic string) error { return ts.checkMatching(ts.inputs, topic, "read") }

func (ts *topics) checkOutput(topic string) error { return checkAmong(ts.outputs, topic, "write") }

// checkUsed refuses a setting for a topic that the pipeline neither reads nor writes.
func (ts *topics) checkUsed(settings map[string]int) error {
	used := maps.Clone(ts.inputs)
	maps.Copy(used, ts.outputs)
	for _, topic := range slices.Sorted(maps.Keys(settings)) {
		if err := ts.checkMatching(used, topic, "use"); err != nil {
			return err
		}
	}
	return nil
}

// checkMatching is checkAmong, but also accepts a topic that a pattern would read.
func (ts *topics) checkMatching(known map[string]int, topic, verb string) error {
	err := checkAmong(known, topic, verb)
	for _, source := range ts.patterns {
		if err == nil || source.Reads(topic) {
			return nil
		}
		err = fmt.Errorf("%w and those that match %#q", err, source.Topics)
	}
	return err
}

func checkAmong(known map[string]int, topic, verb string) error {
	if _, ok := known[topic]; ok {
		return nil
	}
	return fmt.Errorf("the pipeline does not %s topic %q; it %ss %q", verb, topic, verb, slices.Sorted(maps.Keys(known)))
}

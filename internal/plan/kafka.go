package plan

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// Source reads a Kafka topic. It stands in for kafkaio's splittable DoFn.
type Source struct {
	spec.Read
	// lookups has the steps that keep the rows, if it is a table's.
	lookups []string
	// Routes has the name of each output if it reads the resume topic, and Catalog the entries that those serve.
	Routes  []string
	Catalog resume.Catalog
}

// Sink writes to a Kafka topic in the runner's transactions. It stands in for kafkaio's DoFn.
type Sink struct{ spec.Write }

// Kind implements Spec.
func (*Source) Kind() string { return "Kafka read" }

// Kind implements Spec.
func (*Sink) Kind() string { return "Kafka write" }

// Natives maps the ids of transforms to the Source, Sink or Entrance that replaces each.
type Natives map[string]Spec

func (b *builder) addNative(s step, spec Spec) error {
	if len(s.GetInputs()) != 1 {
		return errors.New("a Kafka read or write must have one input")
	}
	in := b.collections[s.inputs()[0]]
	if _, isSink := spec.(*Sink); isSink {
		b.addOp(s.name, s.name, spec, b.streamOf(in))
		return nil
	}
	out, err := b.onlyOutput(s)
	if err != nil {
		return err
	}
	// The Impulse only starts the DoFn on other runners.
	b.plan.Ops = slices.DeleteFunc(b.plan.Ops, func(op *Op) bool { return in.stream != nil && op == in.stream.From })
	if route, ok := spec.(*Entrance); ok {
		return b.addRoute(route, out)
	}
	out.becomes(b.addOp(s.name, s.name, spec).addOutput(s.name, out.Encoding))
	return nil
}

package guard

import "github.com/apache/beam/sdks/v2/go/pkg/beam"

// Headers says which headers of its origin a step's output gets, if both are Kafka records. No names mean all.
type Headers struct{ Names []string }

// AddHeaders returns an output with those headers. Package kafkaio sets it, since the composer cannot name a record.
var AddHeaders func(out beam.U, origin beam.X, names []string) beam.U

// CarryHeaders is kafkaio.CarryHeaders, which has checked the names with the result err.
func CarryHeaders(names []string, err error) Option {
	return func(step *draft) error {
		step.config.Headers = &Headers{names}
		return err
	}
}

// WithHeaders returns an input with the headers that an output would get. A step that checks a record's size must see them.
func (g *Guard) WithHeaders(origin beam.X, in beam.T) beam.T {
	if g.headers == nil {
		return in
	}
	return AddHeaders(in, origin, g.headers.Names)
}

// addHeaders comes before the runner judges the outputs, which may keep their encodings.
func (g *Guard) addHeaders(origin beam.X, outputs []beam.U) {
	for i, out := range outputs {
		outputs[i] = AddHeaders(out, origin, g.headers.Names)
	}
}

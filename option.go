package weir

import (
	"errors"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Option changes how a step treats its failures. Give it to [Apply] for one step
// or to [Composer.With] for all later steps. Of two options that set the same
// thing the later one holds, so a step's own overrides the chain's.
type Option struct {
	set func(*stepOptions) error
}

// stepConfig is what a worker is told about a step. Beam sends it as JSON.
type stepConfig struct {
	Name   string
	Step   string // key in processors
	Origin string // key in formatters; empty if untracked

	Input  string            // key in formatters; empty for the default
	Encode *beam.EncodedType // the input's type; nil unless elements are encoded
	Retry  retryPolicy
	Limit  failureLimit
}

// stepOptions is a step's config while its options are applied.
type stepOptions struct {
	*stepConfig
	in    reflect.Type
	unfit reflect.Type // of an InputFn in force that does not accept in
}

// configure applies options, in order, to the config of a step that reads in.
func (config *stepConfig) configure(in reflect.Type, options []Option) error {
	step := stepOptions{stepConfig: config, in: in}
	for _, option := range options {
		if option.set == nil {
			return errors.New("an Option is a zero value; make it with one of the functions that return a weir.Option")
		}
		if err := option.set(&step); err != nil {
			return err
		}
	}
	return step.checkInput()
}

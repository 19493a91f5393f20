package guard

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"

	"github.com/weirstream/weir/internal/compose/registry"
	"github.com/weirstream/weir/internal/compose/resume"
)

// StepConfig is what a worker is told about a step. Beam sends it as JSON.
type StepConfig struct {
	Name   string
	Step   string // key in Functions, or in hosted.Blueprints
	Origin string // key in failure.Formatters; empty if untracked

	Input  string            // key in failure.Formatters; empty for the default
	Encode *beam.EncodedType // the input's type; nil unless elements are encoded
	Retry  retryPolicy
	Limit  failureLimit

	Share   shareLimit    `json:",omitzero"`
	Timeout timeLimit     `json:",omitzero"`
	Outage  *OutagePolicy `json:",omitzero"`

	Concurrency Concurrency `json:",omitzero"`
	Headers     *Headers    `json:",omitempty"`

	// Resume is nil unless the step can be resumed. All its parts share the entry, which the runner completes.
	Resume *resume.Entry `json:",omitempty"`

	Windowing *Windowing `json:",omitempty"`
	// Pass is the element type of a step that has no Step, and passes its elements on.
	Pass *beam.EncodedType `json:",omitempty"`

	// These are read while the pipeline is built, by the steps that they are for.
	Lateness      *time.Duration `json:"-"`
	FailUnmatched bool           `json:"-"`
	Resumable     bool           `json:"-"`
	Later         *Later         `json:"-"`
}

// TypeInConfig returns t for a DoFn's configuration, or a stand-in if Beam cannot write t
// there, as for an unnamed struct with a map. A worker takes the type from the step's declaration.
func TypeInConfig(t reflect.Type) *beam.EncodedType {
	if _, err := graphx.EncodeType(t); err != nil {
		t = reflect.TypeFor[struct{}]()
	}
	return &beam.EncodedType{T: t}
}

// Named returns err with the step's name before it.
func (config *StepConfig) Named(err error) error {
	return fmt.Errorf("weir: step %q: %w", config.Name, err)
}

// Option is what a weir.Option does to a step's config.
type Option func(*draft) error

// draft is a step's config while its options are applied.
type draft struct {
	config *StepConfig
	in     reflect.Type
	unfit  reflect.Type // of an InputFn in force that does not accept in
}

// Configure applies options, in order, to the config of a step that reads in.
func (config *StepConfig) Configure(in reflect.Type, options []Option) error {
	step := draft{config: config, in: in}
	for _, option := range options {
		if option == nil {
			return errors.New("an Option is a zero value; make it with one of the functions that return a weir.Option")
		}
		if err := option(&step); err != nil {
			return err
		}
	}
	if config.Input == "" && step.unfit != nil {
		return fmt.Errorf("its input is %[1]v, but its InputFn takes %[2]v, so a failure would show the input unmasked; "+
			"give it a weir.InputFn for %[1]v, or weir.DefaultInput() to show the input as it is", in, step.unfit)
	}
	return nil
}

// Input is weir.InputFn, for a declared formatter of the type accepts.
func Input(formatter registry.Declaration, accepts reflect.Type) Option {
	return func(step *draft) error {
		if err := formatter.Check(); err != nil {
			return err
		}
		if step.in == accepts || accepts.Kind() == reflect.Interface && step.in.Implements(accepts) {
			step.config.Input = formatter.Key
		} else {
			step.unfit = accepts
		}
		return nil
	}
}

// DefaultInput is weir.DefaultInput.
func DefaultInput() Option {
	return func(step *draft) error {
		step.config.Input, step.unfit = "", nil
		return nil
	}
}

// EncodeElements is weir.EncodeElements.
func EncodeElements() Option {
	return func(step *draft) error {
		step.config.Encode = TypeInConfig(step.in)
		return nil
	}
}

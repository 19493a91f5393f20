package compose

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
	"github.com/weirstream/weir/internal/compose/registry"
	"github.com/weirstream/weir/internal/compose/typecheck"
)

// Step is a weir.Step without its types.
type Step struct {
	declaration registry.Declaration

	hosted bool               // The key is one of hosted.Blueprints, not of guard.Functions.
	fields json.RawMessage    // the configuration of a hosted struct
	sides  []beam.PCollection // the side inputs of a hosted step

	// defaults come after the chain's options, and before those that the step is given.
	defaults []guard.Option

	transform     func(beam.Scope, string, beam.PCollection) Result
	passesOrigins bool // The transform's collections have the origins as their keys.

	// keyed, if set, adds the transforms of a step with state.
	keyed func(c Chain, name string, options []guard.Option) (Chain, error)
}

// check refuses a step that was not declared well, or whose outputs of the type out Beam cannot carry.
func (s Step) check(out reflect.Type) error {
	if err := s.declaration.Check(); err != nil {
		return err
	}
	if s.keyed != nil && len(s.sides) > 0 {
		return errors.New("a step with state takes no side inputs; use a table, or read them in a step before it")
	}
	if err := typecheck.Element(out); err != nil {
		return fmt.Errorf("its output type %w", err)
	}
	return nil
}

func (s Step) sideInputs() (options []beam.Option) {
	for _, side := range s.sides {
		options = append(options, beam.SideInput{Input: side})
	}
	return options
}

// isCall reports whether the step is one call of the user's code for each element.
func (s Step) isCall() bool { return s.transform == nil && s.keyed == nil && !s.takesBatches() }

// mayHaveTwin is false for a step that a runner encodes the input of anyway, and for one whose outputs may have no origin.
func (s Step) mayHaveTwin(config guard.StepConfig) bool {
	return config.Outage == nil && len(s.sides) == 0 && !s.seesBundles()
}

func (s Step) seesBundles() bool {
	b := hosted.Blueprints[s.declaration.Key]
	return s.hosted && (b.Starts || b.Finishes)
}

func (s Step) takesBatches() bool {
	return s.hosted && s.declaration.Err == nil && hosted.Blueprints[s.declaration.Key].Batch > 0
}

// FunctionStep returns the step that runs a declared guard.Function.
func FunctionStep(d registry.Declaration) Step { return Step{declaration: d} }

// HostedStep returns the step that runs a declared blueprint with no configuration.
func HostedStep(d registry.Declaration) Step { return Step{declaration: d, hosted: true} }

// ConfiguredStep returns the step that runs a declared blueprint with the exported
// fields of the struct that config points to.
func ConfiguredStep(d registry.Declaration, config reflect.Value) Step {
	s := HostedStep(d)
	if d.Err == nil {
		s.fields, s.declaration.Err = hosted.EncodeFields(config)
	}
	return s
}

// StructStep is [ConfiguredStep] for a struct step, whose fields name its side inputs.
func StructStep(d registry.Declaration, config reflect.Value, sideTypes hosted.SideTypes) Step {
	s := ConfiguredStep(d, config)
	if s.declaration.Err == nil {
		s.sides, s.declaration.Err = hosted.CheckStruct(config, sideTypes)
	}
	return s
}

// TransformStep returns the step that expand adds to the graph.
func TransformStep(expand func(s beam.Scope, name string, in beam.PCollection) Result, passesOrigins bool) Step {
	return Step{transform: expand, passesOrigins: passesOrigins}
}

// RefusedStep returns a step that [Chain.Apply] refuses with err.
func RefusedStep(err error) Step { return Step{declaration: registry.Declaration{Err: err}} }

// WithDefaults returns the step with options that need not be given to it.
func (s Step) WithDefaults(options ...guard.Option) Step {
	s.defaults = options
	return s
}

// WithSideInputs returns the step with these side inputs.
func (s Step) WithSideInputs(sides []beam.PCollection) Step {
	if len(s.sides) > 0 && s.declaration.Err == nil {
		s.declaration.Err = errors.New("it already has its side inputs; remove this call of WithSideInputs")
	}
	s.sides = slices.Clone(sides)
	return s
}

var errNoSideInputs = errors.New("WithSideInputs is for steps from weir.AdaptFn and weir.AdaptDoFn; a struct step has its side inputs in fields")

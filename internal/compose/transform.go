package compose

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/typecheck"
)

func (c Chain) applyTransform(name string, step Step, in, out reflect.Type, options []guard.Option) (Chain, error) {
	if c.origin != "" {
		return c, errors.New("the origin cannot be kept through a weir.Transform; call WithoutOrigin before this step, or make it a weir.TransformWithOrigins or a weir.StructFn")
	}
	if err := c.checkTransform(step, in, out, options); err != nil {
		return c, err
	}
	scope := c.scope.Scope(name)
	result := step.transform(scope, name, c.input())
	if err := typecheck.Holds(result.Output, out); err != nil {
		return c, fmt.Errorf("its Output %w", err)
	}
	if err := typecheck.Holds(result.Failures, c.shells.Failure); err != nil {
		return c, fmt.Errorf("its Failures %w", err)
	}
	beam.ParDo0(scope, c.shells.Count(name), result.Failures)
	c.grouped = c.grouped && keepsWindows(c.input(), result.Output)
	c.tip = c.tip.after(name, result.Output, result.Failures)
	return c, nil
}

// keepsWindows compares pointers, since assigning equal windows anew puts an element in several again.
func keepsWindows(in, out beam.PCollection) bool {
	return in.WindowingStrategy() == out.WindowingStrategy()
}

func (c Chain) checkTransform(step Step, in, out reflect.Type, options []guard.Option) error {
	switch {
	case len(options) > 0:
		return errors.New("options do not apply to a weir.Transform, which handles its own errors; remove them")
	case len(step.sides) > 0:
		return errNoSideInputs
	}
	var config guard.StepConfig
	if err := config.Configure(in, c.options); err != nil || config.Input != "" {
		return errors.New("an InputFn is in force, and cannot mask the failures that a weir.Transform builds; " +
			"mask them in the transform, and call With(weir.DefaultInput()) before it")
	}
	if err := typecheck.Element(out); err != nil {
		return fmt.Errorf("its output type %w", err)
	}
	return nil
}

// applyTransformWithOrigins encodes each origin before the transform, and decodes it behind.
func (c Chain) applyTransformWithOrigins(name string, step Step, in, out reflect.Type, options []guard.Option) (Chain, error) {
	if err := errors.Join(c.checkTransform(step, in, out, options), checkSurvivesConfig(in), checkSurvivesConfig(out)); err != nil {
		return c, err
	}
	s, config := c.scope.Scope(name), guard.StepConfig{Name: name, Origin: c.origin}
	c, pairs, err := c.send(s, &dofn.Sender{Config: config.Passing(in)}, in, in)
	if err != nil {
		return c, err
	}
	result := step.transform(s, name, pairs)
	if err := typecheck.HoldsKV(result.Output, bytesType, out); err != nil {
		return c, fmt.Errorf("its Output %w", err)
	}
	if err := typecheck.HoldsKV(result.Failures, bytesType, c.shells.Failure); err != nil {
		return c, fmt.Errorf("its Failures %w", err)
	}
	c.tip = c.tip.after(name, beam.PCollection{}, beam.ParDo(s, c.shells.Adopter(&dofn.Adopter{Config: config}), result.Failures))
	c.grouped = c.grouped && keepsWindows(pairs, result.Output)
	return c.receive(s, &dofn.Receiver{Config: config.Passing(out)}, result.Output)
}

package compose

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/typecheck"
)

func (c Chain) applyTransform(name string, step Step, in, out reflect.Type, options []guard.Option) (Chain, error) {
	switch {
	case c.origin != "":
		return c, errors.New("the origin cannot be kept through a weir.Transform; call WithoutOrigin before this step, or make it a weir.StructFn")
	case len(options) > 0:
		return c, errors.New("options do not apply to a weir.Transform, which handles its own errors; remove them")
	case len(step.sides) > 0:
		return c, errNoSideInputs
	}
	var config guard.StepConfig
	if err := config.Configure(in, c.options); err != nil || config.Input != "" {
		return c, errors.New("an InputFn is in force, and cannot mask the failures that a weir.Transform builds; " +
			"mask them in the transform, and call With(weir.DefaultInput()) before it")
	}
	if err := typecheck.Element(out); err != nil {
		return c, fmt.Errorf("its output type %w", err)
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
	c.tip = c.tip.after(name, result.Output, result.Failures)
	return c, nil
}

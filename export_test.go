package weir

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/guard"
)

// A test that makes types with package reflect cannot give them as type arguments.

// ReflectedStep is a step from MapFn whose types are values.
type ReflectedStep struct {
	step    compose.Step
	in, out reflect.Type
}

// ReflectedMapFn is [MapFn] from the type in to the type out.
func ReflectedMapFn(in, out reflect.Type, fn func(any) (any, error)) ReflectedStep {
	process := func(_ context.Context, element beam.T, outputs []beam.U) ([]beam.U, error) {
		if reflect.TypeOf(element) != in {
			panic("the element is a " + reflect.TypeOf(element).String())
		}
		output, err := fn(element)
		return append(outputs, output), err
	}
	return ReflectedStep{compose.FunctionStep(declare(guard.Functions, "MapFn", false, guard.Function{In: in, Process: process}, in, out)), in, out}
}

// ReflectedOf is [Of] for the type of the collection.
func ReflectedOf(s beam.Scope, elements beam.PCollection) Composer[any] {
	return Composer[any]{compose.Of(shells, s, elements, elements.Type().Type())}
}

// Apply is [Apply].
func (s ReflectedStep) Apply(c Composer[any], name string, opts ...Option) Composer[any] {
	return Composer[any]{c.chain.Apply(name, s.step, s.in, s.out, guardOptions(opts))}
}

package dofn

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/hosted"
)

// These are the ProcessElement methods of the function steps. Beam's generic caller
// goes through two closures and dynamic type assertions for each element, which is a
// large part of what a trivial step costs. Beam prefers a CallNxM method to Call.
var (
	_ reflectx.Func4x1 = (*plainCall)(nil)
	_ reflectx.Func5x1 = (*firstCall)(nil)
	_ reflectx.Func6x1 = (*trackedCall)(nil)
)

var valueEmitter = reflect.TypeFor[func(beam.U)]()

type plainCall Plain

func (*plainCall) Name() string         { return hosted.ProcessMethod }
func (c *plainCall) Call(a []any) []any { return []any{c.Call4x1(a[0], a[1], a[2], a[3])} }

func (c *plainCall) Type() reflect.Type {
	return methodType(beam.TType, valueEmitter, c.step.failures.Type)
}

func (c *plainCall) Call4x1(ctx, in, emit, fail any) any {
	return (*Plain)(c).process(ctx.(context.Context), in, emit.(func(beam.U)), fail)
}

type firstCall First

func (*firstCall) Name() string         { return hosted.ProcessMethod }
func (c *firstCall) Call(a []any) []any { return []any{c.Call5x1(a[0], a[1], a[2], a[3], a[4])} }

func (c *firstCall) Type() reflect.Type {
	return methodType(beam.TType, valueEmitter, c.step.failures.Type, reflect.TypeFor[func(beam.T, beam.U)]())
}

func (c *firstCall) Call5x1(ctx, in, emit, fail, emitPair any) any {
	return (*First)(c).process(ctx.(context.Context), in, emit.(func(beam.U)), fail, emitPair.(func(beam.T, beam.U)))
}

type trackedCall Tracked

func (*trackedCall) Name() string { return hosted.ProcessMethod }
func (c *trackedCall) Call(a []any) []any {
	return []any{c.Call6x1(a[0], a[1], a[2], a[3], a[4], a[5])}
}

func (c *trackedCall) Type() reflect.Type {
	return methodType(beam.XType, beam.TType, valueEmitter, c.step.failures.Type, reflect.TypeFor[func(beam.X, beam.U)]())
}

func (c *trackedCall) Call6x1(ctx, origin, in, emit, fail, emitPair any) any {
	return (*Tracked)(c).process(ctx.(context.Context), origin, in, emit.(func(beam.U)), fail, emitPair.(func(beam.X, beam.U)))
}

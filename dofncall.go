package weir

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"
)

// registerDoFn is register.DoFnNxM with a hand-made caller for ProcessElement.
// Beam's generic one goes through two closures and dynamic type assertions for each
// element, which is a large part of what a trivial step costs.
func registerDoFn[F any](caller func(*F) reflectx.Func) {
	beam.RegisterType(reflect.TypeFor[F]())
	reflectx.RegisterStructWrapper(reflect.TypeFor[F](), func(fn any) map[string]reflectx.Func {
		return map[string]reflectx.Func{processMethod: caller(fn.(*F))}
	})
}

// Beam prefers a caller's CallNxM method to Call.
var (
	_ reflectx.Func4x1 = (*plainCall)(nil)
	_ reflectx.Func5x1 = (*entryCall)(nil)
	_ reflectx.Func6x1 = (*trackedCall)(nil)
)

type plainCall plainFn

func (*plainCall) Name() string         { return processMethod }
func (c *plainCall) Type() reflect.Type { return reflect.TypeOf((*plainFn)(c).ProcessElement) }
func (c *plainCall) Call(a []any) []any { return []any{c.Call4x1(a[0], a[1], a[2], a[3])} }

func (c *plainCall) Call4x1(ctx, in, emit, fail any) any {
	return (*plainFn)(c).ProcessElement(ctx.(context.Context), in, emit.(func(beam.U)), fail.(func(Failure)))
}

type entryCall entryFn

func (*entryCall) Name() string         { return processMethod }
func (c *entryCall) Type() reflect.Type { return reflect.TypeOf((*entryFn)(c).ProcessElement) }
func (c *entryCall) Call(a []any) []any { return []any{c.Call5x1(a[0], a[1], a[2], a[3], a[4])} }

func (c *entryCall) Call5x1(ctx, in, emit, fail, emitPair any) any {
	return (*entryFn)(c).ProcessElement(ctx.(context.Context), in, emit.(func(beam.U)), fail.(func(Failure)), emitPair.(func(beam.T, beam.U)))
}

type trackedCall trackedFn

func (*trackedCall) Name() string         { return processMethod }
func (c *trackedCall) Type() reflect.Type { return reflect.TypeOf((*trackedFn)(c).ProcessElement) }
func (c *trackedCall) Call(a []any) []any {
	return []any{c.Call6x1(a[0], a[1], a[2], a[3], a[4], a[5])}
}

func (c *trackedCall) Call6x1(ctx, origin, in, emit, fail, emitPair any) any {
	return (*trackedFn)(c).ProcessElement(ctx.(context.Context), origin, in, emit.(func(beam.U)), fail.(func(Failure)), emitPair.(func(beam.X, beam.U)))
}

package gosdk

import "github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

// newCaller returns a function that calls fn and appends its results. For the
// common shapes of a registered function, it spares the slice that Call allocates.
func newCaller(fn reflectx.Func) func(args, results []any) []any {
	switch f := fn.(type) {
	case interface{ Run(args []any) error }: // a method of the composer's
		return func(a, r []any) []any { return append(r, f.Run(a)) }
	case reflectx.Func1x1:
		return func(a, r []any) []any { return append(r, f.Call1x1(a[0])) }
	case reflectx.Func2x1:
		return func(a, r []any) []any { return append(r, f.Call2x1(a[0], a[1])) }
	case reflectx.Func3x1:
		return func(a, r []any) []any { return append(r, f.Call3x1(a[0], a[1], a[2])) }
	case reflectx.Func4x1:
		return func(a, r []any) []any { return append(r, f.Call4x1(a[0], a[1], a[2], a[3])) }
	case reflectx.Func5x1:
		return func(a, r []any) []any { return append(r, f.Call5x1(a[0], a[1], a[2], a[3], a[4])) }
	case reflectx.Func6x1:
		return func(a, r []any) []any { return append(r, f.Call6x1(a[0], a[1], a[2], a[3], a[4], a[5])) }
	case reflectx.Func1x2:
		return func(a, r []any) []any { x, y := f.Call1x2(a[0]); return append(r, x, y) }
	case reflectx.Func2x2:
		return func(a, r []any) []any { x, y := f.Call2x2(a[0], a[1]); return append(r, x, y) }
	case reflectx.Func3x2:
		return func(a, r []any) []any { x, y := f.Call3x2(a[0], a[1], a[2]); return append(r, x, y) }
	case reflectx.Func4x2:
		return func(a, r []any) []any { x, y := f.Call4x2(a[0], a[1], a[2], a[3]); return append(r, x, y) }
	}
	return func(a, r []any) []any { return append(r, fn.Call(a)...) }
}

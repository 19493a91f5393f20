package typecheck

import (
	"context"
	"reflect"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/schema"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/hooks"

	"github.com/weirstream/weir/internal/compose/exact"
	"github.com/weirstream/weir/internal/compose/kv"
)

// declared has the element types that wait for completeDeclared. Like Beam's own
// registries it has no lock, since it is written only before beam.Init.
var declared []reflect.Type

// workerHook names the hook by which a worker completes its types.
const workerHook = "weir_types"

func init() {
	beam.RegisterInit(completeDeclared)
	// On a worker, one of the functions that beam.Init calls is the harness, and those after it never run.
	hooks.RegisterHook(workerHook, func([]string) hooks.Hook {
		return hooks.Hook{Init: func(ctx context.Context) (context.Context, error) {
			completeDeclared()
			return ctx, nil
		}}
	})
}

// Declare has beam.Init make up for what Beam would lose of t. It registers no name for t.
func Declare(t reflect.Type) {
	if beam.Initialized() {
		return
	}
	if len(declared) == 0 {
		_ = hooks.EnableHook(workerHook) // It fails only for a hook that is not registered.
	}
	declared = append(declared, t)
}

// completeDeclared does what must wait until the program has registered all its own coders and types.
var completeDeclared = sync.OnceFunc(func() {
	if beam.EnableSchemas {
		// Beam leaves a type with a coder out of its schemas, which would change those of the structs that have it as a field.
		schema.Initialize()
	}
	done := map[reflect.Type]bool{}
	for _, t := range declared {
		complete(t, done)
	}
})

func complete(t reflect.Type, done map[reflect.Type]bool) {
	if done[t] {
		return
	}
	done[t] = true
	switch {
	case t.Kind() == reflect.Slice:
		complete(t.Elem(), done)
	case kv.Is(t):
		complete(t.Field(0).Type, done)
		complete(t.Field(1).Type, done)
	case exact.HasOtherCoder(t):
	case !exact.IsRow(t):
		if Element(t) == nil {
			exact.Register(t)
		}
	case !isRegisteredRow(t) && Element(t) == nil:
		// A worker finds a row's type only if it has made that type's schema itself.
		_, _ = schema.FromType(t)
	}
}

// isRegisteredRow reports whether [Register] has put a struct, or the one that t points to, among Beam's schemas.
func isRegisteredRow(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Name() != "" && !kv.Is(t)
}

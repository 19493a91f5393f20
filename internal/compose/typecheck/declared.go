package typecheck

import (
	"context"
	"reflect"
	"slices"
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
	var coded, rows []reflect.Type
	for _, t := range declared {
		coded = appendCoded(coded, t)
	}
	for _, t := range coded {
		switch {
		case exact.HasOtherCoder(t) || Element(t) != nil:
		case !exact.IsRow(t):
			exact.Register(t)
		case beam.EnableSchemas:
			rows = append(rows, t)
		}
	}
	resolveRows(rows)
})

// appendCoded adds the types within t that get a coder of their own, unless the list has them.
func appendCoded(list []reflect.Type, t reflect.Type) []reflect.Type {
	if slices.Contains(list, t) {
		return list
	}
	list = append(list, t)
	switch {
	case t.Kind() == reflect.Slice:
		return appendCoded(list, t.Elem())
	case kv.HasParts(t):
		return appendCoded(appendCoded(list, t.Field(0).Type), t.Field(1).Type)
	}
	return list
}

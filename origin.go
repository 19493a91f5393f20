package weir

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Origin says how an element of type T that entered the flow appears in a
// [Failure]. Make one with [OriginFn], at package level like a [Step], and use it
// with [Composer.WithOrigin].
type Origin[T any] struct {
	declaration declaration
}

// formatter is an Origin with its type erased.
type formatter func(element beam.T) string

// OriginFn declares an origin whose text is what format returns. It runs only
// when a failure occurs. If it panics, the job goes on and the failure gets a
// fallback text that reveals nothing of the element.
func OriginFn[T any](format func(T) string) Origin[T] {
	erased := func(element beam.T) string { return format(element.(T)) }
	return Origin[T]{formatters.declare("OriginFn", format == nil, erased, reflect.TypeFor[T]())}
}

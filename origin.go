package weir

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/registry"
)

// Origin says how an element of type T that entered the flow appears in a
// [Failure]. Make one with [OriginFn], at package level like a [Step], and use it
// with [Composer.WithOrigin].
type Origin[T any] struct {
	declaration registry.Declaration
}

// OriginFn declares an origin whose text is what format returns. It runs only
// when a failure occurs. If it panics, the job goes on and the failure gets a
// fallback text that reveals nothing of the element.
func OriginFn[T any](format func(T) string) Origin[T] {
	return Origin[T]{declare(failure.Formatters, "OriginFn", format == nil, failure.NewFormatter(format), reflect.TypeFor[T]())}
}

// Encoded declares an origin that has o's text and also keeps the whole element:
// every failure gets what encode returns as its OriginElementBytes, never cut, and
// coder as its OriginElementCoder. It needs no [EncodeElements] and takes
// precedence over it. Call it at package level.
//
// encode runs only when a failure occurs. If it fails or panics, the job goes on
// and both fields stay empty. Names that start with "beam:" are reserved.
func (o Origin[T]) Encoded(coder string, encode func(T) ([]byte, error)) Origin[T] {
	if o.declaration.Check() != nil {
		return o
	}
	f, err := failure.Formatters[o.declaration.Key].Encoded(coder, func(element beam.T) ([]byte, error) { return encode(element.(T)) })
	if err != nil {
		return Origin[T]{registry.Declaration{Err: err}}
	}
	return Origin[T]{declare(failure.Formatters, "OriginFn(...).Encoded", encode == nil, f)}
}

package weir

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Origin says how an element of type T that entered the flow appears in a
// [Failure]. Make one with [OriginFn], at package level like a [Step], and use it
// with [Composer.WithOrigin].
type Origin[T any] struct {
	declaration declaration
}

// formatter is an Origin or an InputFn with its type erased.
type formatter struct {
	format      func(element beam.T) string
	elementType reflect.Type
	encoder     *encoder // nil unless the origin has an encoding of its own
}

func newFormatter[T any](format func(T) string) formatter {
	return formatter{
		format:      func(element beam.T) string { return format(element.(T)) },
		elementType: reflect.TypeFor[T](),
	}
}

// OriginFn declares an origin whose text is what format returns. It runs only
// when a failure occurs. If it panics, the job goes on and the failure gets a
// fallback text that reveals nothing of the element.
func OriginFn[T any](format func(T) string) Origin[T] {
	return Origin[T]{formatters.declare("OriginFn", format == nil, newFormatter(format), reflect.TypeFor[T]())}
}

// Encoded declares an origin that has o's text and also keeps the whole element:
// every failure gets what encode returns as its OriginElementBytes, never cut, and
// coder as its OriginElementCoder. It needs no [EncodeElements] and takes
// precedence over it. Call it at package level.
//
// encode runs only when a failure occurs. If it fails or panics, the job goes on
// and both fields stay empty. Names that start with "beam:" are reserved.
func (o Origin[T]) Encoded(coder string, encode func(T) ([]byte, error)) Origin[T] {
	if o.declaration.check() != nil {
		return o
	}
	if coder == "" || strings.HasPrefix(coder, beamCoderPrefix) || fit(coder, nameLimit) != coder {
		return Origin[T]{declaration{err: fmt.Errorf(
			"Origin.Encoded was given the coder name %q; use 1 to %d bytes of UTF-8 that do not start with %q", coder, nameLimit, beamCoderPrefix)}}
	}
	f := formatters[o.declaration.key]
	f.encoder = &encoder{name: coder, encode: func(element beam.T) ([]byte, error) { return encode(element.(T)) }}
	return Origin[T]{formatters.declare("OriginFn(...).Encoded", encode == nil, f)}
}

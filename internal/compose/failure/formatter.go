package failure

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/registry"
)

// Formatters holds what weir.OriginFn and weir.InputFn have declared.
var Formatters = registry.Table[Formatter]{}

// Formatter is an Origin or an InputFn with its type erased.
type Formatter struct {
	format      func(element beam.T) string
	elementType reflect.Type
	encoder     *encoder // nil unless the origin has an encoding of its own
}

// NewFormatter erases the type of format.
func NewFormatter[T any](format func(T) string) Formatter {
	return Formatter{
		format:      func(element beam.T) string { return format(element.(T)) },
		elementType: reflect.TypeFor[T](),
	}
}

// ElementType is the type that the formatter takes.
func (f Formatter) ElementType() reflect.Type { return f.elementType }

// MaskedKey is the formatter of a key that no InputFn accepts, in a step whose input one masks.
var MaskedKey = Formatters.Declare("InputFn", NewFormatter(func(key beam.T) string {
	return fmt.Sprintf("<key masked: to show it, give the step a weir.InputFn for %T>", key)
}))

// Encoded returns a copy of f that also keeps an element's bytes, under the name coder.
func (f Formatter) Encoded(coder string, encode func(element beam.T) ([]byte, error)) (Formatter, error) {
	if coder == "" || strings.HasPrefix(coder, beamCoderPrefix) || fit(coder, nameLimit) != coder {
		return f, fmt.Errorf(
			"Origin.Encoded was given the coder name %q; use 1 to %d bytes of UTF-8 that do not start with %q", coder, nameLimit, beamCoderPrefix)
	}
	f.encoder = &encoder{name: coder, encode: encode}
	return f, nil
}

package weir

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
)

// WindowInto adds a step that assigns windows as [beam.WindowInto] does, under a
// name that follows the rules of [Apply]. Each element takes its origin along.
//
// On Weir an element is a [Failure] of the type "weir.lateError", and has no output,
// if any of its windows has expired: the watermark has passed the window's end by
// more than [beam.AllowedLateness]. A GroupByKey, Combine or stateful DoFn behind
// the step then drops nothing as late. Other runners do not tell a step the
// watermark. There it only assigns windows, and the runner drops what is late.
//
// It panics at a trigger that can finish while its window is open, since later
// elements would be dropped unseen. Of the options given to [Composer.With], only
// [InputFn] and [EncodeElements] apply to it.
func (c Composer[T]) WindowInto(name string, windows *window.Fn, opts ...beam.WindowIntoOption) Composer[T] {
	return Composer[T]{c.chain.WindowInto(name, reflect.TypeFor[T](), windows, opts)}
}

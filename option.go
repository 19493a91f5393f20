package weir

import (
	"reflect"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
)

// Option changes how a step treats its failures. Give it to [Apply] for one step
// or to [Composer.With] for all later steps. Of two options that set the same
// thing the later one holds, so a step's own overrides the chain's.
type Option struct {
	set guard.Option
}

func guardOptions(opts []Option) []guard.Option {
	options := make([]guard.Option, len(opts))
	for i, option := range opts {
		options[i] = option.set
	}
	return options
}

// InputFn declares how an input of type T appears in a [Failure]: masked, say, or
// as an id. Declare it at package level, like a [Step]. format runs only when a
// failure occurs. If it panics, the job goes on and the failure gets a fallback
// text that reveals nothing of the element.
//
// A step uses the last InputFn in force that accepts its input type; T may be an
// interface. If some are in force and none does, the step is refused rather than
// shown unmasked: give it an InputFn of its own, or [DefaultInput].
func InputFn[T any](format func(T) string) Option {
	d := declare(failure.Formatters, "InputFn", format == nil, failure.NewFormatter(format))
	return Option{guard.Input(d, reflect.TypeFor[T]())}
}

// DefaultInput sets aside every earlier [InputFn], so that failures show their
// input unmasked: text as it is, anything else as JSON.
func DefaultInput() Option { return Option{guard.DefaultInput()} }

// EncodeElements makes failures also carry their input and origin as Beam's coders
// encode them, to be read back with [DecodeInput] and [DecodeOrigin]. These bytes
// are the whole element: no formatter masks them and no limit cuts them. An element
// that its coder fails on has no bytes and no coder name, and the job goes on.
func EncodeElements() Option { return Option{guard.EncodeElements()} }

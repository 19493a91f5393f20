package weir

import (
	"fmt"
	"reflect"
)

// InputFn declares how an input of type T appears in a [Failure]: masked, say, or
// as an id. Declare it at package level, like a [Step]. format runs only when a
// failure occurs. If it panics, the job goes on and the failure gets a fallback
// text that reveals nothing of the element.
//
// A step uses the last InputFn in force that accepts its input type; T may be an
// interface. If some are in force and none does, the step is refused rather than
// shown unmasked: give it an InputFn of its own, or [DefaultInput].
func InputFn[T any](format func(T) string) Option {
	accepts := reflect.TypeFor[T]()
	declared := formatters.declare("InputFn", format == nil, newFormatter(format))
	return Option{func(step *stepOptions) error {
		if err := declared.check(); err != nil {
			return err
		}
		if step.in == accepts || accepts.Kind() == reflect.Interface && step.in.Implements(accepts) {
			step.Input = declared.key
		} else {
			step.unfit = accepts
		}
		return nil
	}}
}

// DefaultInput sets aside every earlier [InputFn], so that failures show their
// input unmasked: text as it is, anything else as JSON.
func DefaultInput() Option {
	return Option{func(step *stepOptions) error {
		step.Input, step.unfit = "", nil
		return nil
	}}
}

func (step *stepOptions) checkInput() error {
	if step.Input != "" || step.unfit == nil {
		return nil
	}
	return fmt.Errorf("its input is %[1]v, but its InputFn takes %[2]v, so a failure would show the input unmasked; "+
		"give it a weir.InputFn for %[1]v, or weir.DefaultInput() to show the input as it is", step.in, step.unfit)
}

package guard

import (
	"context"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
)

// Windowing is the part of a config that only the step of weir.Composer.WindowInto has.
// That step passes its elements on, except those that a runner overrules as too late for these windows.
type Windowing struct {
	Element  beam.EncodedType
	Fn       window.Fn
	Lateness time.Duration
}

// Function returns the function that a function step runs.
func (config *StepConfig) Function() (Function, error) {
	if config.Windowing == nil {
		return Functions.Lookup(config.Step)
	}
	return Function{In: config.Windowing.Element.T, Process: passOn}, nil
}

func passOn(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
	return append(out, in), nil
}

package guard

import (
	"context"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
)

// Windowing is the part of a config that only a step has whose outputs are assigned
// windows. A runner overrules the elements that are too late for those.
type Windowing struct {
	Fn       window.Fn
	Lateness time.Duration
}

// Function returns the function that a function step runs.
func (config *StepConfig) Function() (Function, error) {
	if config.Pass == nil {
		return Functions.Lookup(config.Step)
	}
	return Function{In: config.Pass.T, Out: config.Pass.T, Process: passOn}, nil
}

func passOn(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
	return append(out, in), nil
}

package gosdk

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// splitPoint follows an output of a splittable DoFn, and may split it once an element has been
// through the steps behind it. Those may be slow and give the stage no output at all.
type splitPoint struct {
	exec.Node
	processor *processor
}

func (s *splitPoint) ProcessElement(ctx context.Context, e *exec.FullValue, values ...exec.ReStream) error {
	if err := s.Node.ProcessElement(ctx, e, values...); err != nil {
		return err
	}
	s.processor.current.splitter.splitIfDue()
	return nil
}

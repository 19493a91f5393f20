package gosdk

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// sink encodes one output of a stage, in the place of the SDK's DataSink.
type sink struct {
	exec.Node
	processor *processor
	index     int
	codec     *windowedCodec
	encoded   []byte
}

func (*sink) StartBundle(context.Context, string, exec.DataContext) error { return nil }
func (*sink) FinishBundle(context.Context) error                          { return nil }

func (s *sink) ProcessElement(_ context.Context, e *exec.FullValue, _ ...exec.ReStream) (err error) {
	if s.encoded, err = s.codec.append(s.encoded[:0], e); err != nil {
		return fmt.Errorf("encoding an element of type %T: %w", e.Elm, err)
	}
	err = s.processor.current.output(s.index, s.encoded)
	s.encoded = reuse(s.encoded)
	return err
}

func (r *run) output(i int, elem []byte) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	r.emitting = true
	err := r.bundle.Output(i, elem)
	r.emitting = false
	if err != nil {
		return r.fail(err)
	}
	return nil
}

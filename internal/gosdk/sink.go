package gosdk

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

// sink encodes one output of a stage, in the place of the SDK's DataSink.
type sink struct {
	exec.Node
	processor *processor
	index     int
	codec     *windowedCodec
	encoded   []byte
	bodies    prepared
}

func (*sink) StartBundle(context.Context, string, exec.DataContext) error { return nil }
func (*sink) FinishBundle(context.Context) error                          { return nil }

func (s *sink) ProcessElement(_ context.Context, e *exec.FullValue, _ ...exec.ReStream) (err error) {
	var elem []byte
	if s.bodies.empty() {
		s.encoded, err = s.codec.append(s.encoded[:0], e)
		elem = s.encoded
	} else {
		s.encoded, err = s.codec.appendHeader(s.encoded[:0], e)
		elem = s.bodies.take(s.encoded)
	}
	if err != nil {
		return fmt.Errorf("encoding an element of type %T: %w", e.Elm, err)
	}
	err = s.processor.current.output(s.index, elem)
	s.encoded = reuse(s.encoded)
	return err
}

func (s *sink) prepare(key, value typex.T, keep bool) (int, error) {
	data, err := s.codec.appendBody(s.bodies.end(), key, value)
	if err != nil {
		return 0, err
	}
	size := s.bodies.add(data, keep)
	return size, checkBodySize(size)
}

func (s *sink) forget() {
	s.bodies.clear()
	recoverCodec(s.codec.key)
	recoverCodec(s.codec.value)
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

package dofn

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/exact"
	"github.com/weirstream/weir/internal/compose/guard"
)

// OriginEntry says how an origin enters the first step after it.
type OriginEntry struct {
	Copy *beam.EncodedType `json:",omitempty"` // the origin's type, if the step gets a copy
}

// wrap returns the function to run. The step gets the copy and the original stays
// the origin, so each retry starts afresh and a failure shows the input unchanged.
func (e OriginEntry) wrap(fn guard.Function) guard.Function {
	if e.Copy == nil {
		return fn
	}
	encoder, decoder := exact.NewEncoder(fn.In), exact.NewDecoder(fn.In)
	var buffer bytes.Buffer
	copyOf := func(in beam.T) (beam.T, error) {
		buffer.Reset()
		if err := encoder.Encode(in, &buffer); err != nil {
			return nil, fmt.Errorf("copying the origin: %w", err)
		}
		copied, err := decoder.Decode(&buffer)
		if err == nil {
			copied, err = exact.Restore(copied, fn.In)
		}
		if err != nil {
			return nil, fmt.Errorf("copying the origin: %w", err)
		}
		return copied, nil
	}
	onCopy := func(ctx context.Context, in beam.T, out []beam.U) (_ []beam.U, err error) {
		if batch, ok := in.(guard.Batch); ok {
			in, err = batch.Map(copyOf)
		} else {
			in, err = copyOf(in)
		}
		if err != nil {
			return out, err
		}
		return fn.Process(ctx, in, out)
	}
	return guard.Function{In: fn.In, Process: onCopy}
}

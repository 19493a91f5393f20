package dofn

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/guard"
)

// OriginEntry says how an origin enters the first step after it.
type OriginEntry struct {
	Copy *beam.EncodedType `json:",omitempty"` // the origin's type, if the step gets a copy
}

// wrap returns the processor to run. The step gets the copy and the original stays
// the origin, so each retry starts afresh and a failure shows the input unchanged.
func (e OriginEntry) wrap(process guard.Processor) guard.Processor {
	if e.Copy == nil {
		return process
	}
	encoder, decoder := beam.NewElementEncoder(e.Copy.T), beam.NewElementDecoder(e.Copy.T)
	var buffer bytes.Buffer
	return func(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
		buffer.Reset()
		if err := encoder.Encode(in, &buffer); err != nil {
			return out, fmt.Errorf("copying the origin: %w", err)
		}
		copied, err := decoder.Decode(&buffer)
		if err != nil {
			return out, fmt.Errorf("copying the origin: %w", err)
		}
		return process(ctx, copied, out)
	}
}

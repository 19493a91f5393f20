package fnapi

import (
	"context"
	"errors"
	"time"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
)

// finalizerTimeout bounds how long a user's callback holds the slot up.
const finalizerTimeout = time.Minute

func (w *worker) finalize(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), finalizerTimeout)
	defer cancel()
	answer, err := w.call(ctx, &fnpb.InstructionRequest{Request: &fnpb.InstructionRequest_FinalizeBundle{FinalizeBundle: &fnpb.FinalizeBundleRequest{InstructionId: id}}})
	if answer.GetError() != "" {
		return errors.New(answer.GetError())
	}
	return err
}

package hosted

import (
	"context"
	"fmt"
)

// mostInABatch is as many elements as a bundle of the default size has.
const mostInABatch = 10_000

// TakeBatches makes b the blueprint of a step that is called with up to size elements. They may be of different windows.
func (b *Blueprint) TakeBatches(constructor string, size int) error {
	switch {
	case size < 1 || size > mostInABatch:
		return fmt.Errorf("weir.%s needs a size from 1 to %d, not %d", constructor, mostInABatch, size)
	case len(b.Sides) > 0:
		return fmt.Errorf("weir.%s cannot serve side inputs, since the elements of a batch may be in different windows; "+
			"read them in an earlier step, and pass on what this one needs", constructor)
	}
	b.Batch, b.Window = size, false
	return nil
}

// WithoutPlace returns the context for a batch, whose elements have no common [Place].
func WithoutPlace(ctx context.Context) context.Context {
	return context.WithValue(ctx, placeKey{}, nil)
}

package steps

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { Declare(Acknowledge{}) }

// Acknowledge emits a random receipt for each attempt at an element, and counts
// it. The bundle's finalizer shows the receipt to OnFinalize.
type Acknowledge struct{ OnSetup, OnTeardown, OnFinalize Hook }

// Setup calls OnSetup.
func (f *Acknowledge) Setup(ctx context.Context) { f.OnSetup.Call(ctx, nil) }

// Teardown calls OnTeardown.
func (f *Acknowledge) Teardown(ctx context.Context) { f.OnTeardown.Call(ctx, nil) }

// ProcessElement counts the receipt in the namespace "receipts".
func (f *Acknowledge) ProcessElement(ctx context.Context, bf beam.BundleFinalization, _ int) string {
	receipt := rand.Text()
	beam.NewCounter("receipts", receipt).Inc(ctx, 1)
	bf.RegisterCallback(time.Hour, func() error {
		f.OnFinalize.Call(ctx, receipt)
		return nil
	})
	return receipt
}

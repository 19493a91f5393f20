// Package witness lets a runner in the same process see a composer's failures. It
// travels in the context, so the composer need not know who runs it.
package witness

import (
	"context"
	"time"
)

// Failure is the part of a weir.Failure that people read.
type Failure struct {
	// Transform is the id of the transform that made it.
	Transform            string
	At                   time.Time
	HasOrigin            bool
	Origin, Input        string
	Type, Message, Stack string
	// Element is the input itself if no formatter has made its text, and else nil. It must not be kept.
	// It is no beam.T, since the weir command links this package and not the SDK.
	Element any
}

// The namespaces of the Beam counters of failures, and of the elements that wait for a later attempt. Each counter has its step's name.
const (
	FailuresNamespace = "weir.failures"
	ParkedNamespace   = "weir.parked"
)

type key struct{}

// With returns a context in which failures are shown to see.
func With(ctx context.Context, see func(Failure)) context.Context {
	return context.WithValue(ctx, key{}, see)
}

// Of returns who wants to see failures, or nil.
func Of(ctx context.Context) func(Failure) {
	see, _ := ctx.Value(key{}).(func(Failure))
	return see
}

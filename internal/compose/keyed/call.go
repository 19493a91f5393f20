package keyed

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Call is an [Argument] as the user's function gets it. It travels in the context, since a guard hands on only an element.
type Call struct {
	// Partner is nil if there is none. Key is set if Session is.
	Partner, Key beam.T
	Session      *Session
}

type callKey struct{}

// WithCall returns a context for [CallOf].
func WithCall(ctx context.Context, call Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// CallOf returns the call in progress.
func CallOf(ctx context.Context) Call { return ctx.Value(callKey{}).(Call) }

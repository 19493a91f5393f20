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

// callContext is [context.WithValue] in one allocation.
type callContext struct {
	context.Context
	call Call
}

func (c *callContext) Value(key any) any {
	if key == (callKey{}) {
		return &c.call
	}
	return c.Context.Value(key)
}

// WithCall returns a context for [CallOf].
func WithCall(ctx context.Context, call Call) context.Context { return &callContext{ctx, call} }

// CallOf returns the call in progress.
func CallOf(ctx context.Context) Call { return *ctx.Value(callKey{}).(*Call) }

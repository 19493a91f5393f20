package witness

import "context"

type noPausesKey struct{}

// WithoutPauses returns a context in which a step makes its next attempt at once. It is for a runner whose clock is not the real one.
func WithoutPauses(ctx context.Context) context.Context {
	return context.WithValue(ctx, noPausesKey{}, true)
}

// SkipsPauses reports whether ctx comes from WithoutPauses.
func SkipsPauses(ctx context.Context) bool { return ctx.Value(noPausesKey{}) != nil }

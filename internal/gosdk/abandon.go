package gosdk

import "context"

// abandonable is a context that a failed split can end, since a DoFn that waits has no emit call in which to be
// stopped. It serves all of a processor's bundles: a DoFn may keep its context, so that must not end with one of them.
type abandonable struct {
	parent, ctx context.Context
	abandon     context.CancelCauseFunc
}

func (a *abandonable) under(parent context.Context) context.Context {
	if parent != a.parent {
		a.parent = parent
		a.ctx, a.abandon = context.WithCancelCause(parent)
	}
	return a.ctx
}

package dofn

import "context"

// lifetime ends the calls of a [Pool] when one of its bundles fails or is cancelled. It outlasts
// the bundles that succeed, since an instance that is set up in one of them may keep its context.
type lifetime struct {
	ctx context.Context
	end context.CancelFunc
}

func newLifetime() lifetime {
	ctx, end := context.WithCancel(context.Background())
	return lifetime{ctx, end}
}

// within returns the context of a bundle's calls, and a function for that bundle's end, which reports false if it was cancelled.
func (l lifetime) within(bundle context.Context) (calls context.Context, leave func() bool) {
	return callContext{l.ctx, bundle}, context.AfterFunc(bundle, l.end)
}

// callContext has the values of a bundle and the end of a lifetime.
type callContext struct {
	context.Context
	bundle context.Context
}

func (c callContext) Value(key any) any {
	if own := c.Context.Value(key); own != nil { // Package context finds what cancels it this way.
		return own
	}
	return c.bundle.Value(key)
}

// endUnless ends the lifetime unless work succeeds. It does not recover, since work emits.
func (l lifetime) endUnless(work func() error) error {
	failed := true
	defer func() {
		if failed {
			l.end()
		}
	}()
	err := work()
	failed = err != nil
	return err
}

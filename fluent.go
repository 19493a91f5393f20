//go:build go1.27

package weir

// Apply is the function [Apply] as a method, so that a chain reads from left to
// right. It needs Go 1.27.
func (c Composer[T]) Apply[Out any](name string, step Step[T, Out], opts ...Option) Composer[Out] {
	return Apply(c, name, step, opts...)
}

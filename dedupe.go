package weir

import (
	"time"

	"github.com/weirstream/weir/internal/compose"
)

// DedupeFn declares how duplicates are known, and returns the function that makes a step of a span of event time:
//
//	var dedupe = weir.DedupeFn(func(o Order) string { return o.ID })
//
//	weir.Apply(orders, "Dedupe", dedupe(24*time.Hour))
//
// The step passes an element on at once, with its origin, unless one with the same key has come before
// whose event time is at most span away. Then it drops it, with no failure. A dropped element counts as seen too.
//
// A key is remembered until the watermark is past its time by the span and the [AllowedLateness], which
// here is the span unless it is given. An element that is later than that, and not known as a duplicate, is a [Failure].
func DedupeFn[T any, K comparable](key func(T) K) func(span time.Duration) Step[T, T] {
	d := declareKey("DedupeFn", key)
	return func(span time.Duration) Step[T, T] { return Step[T, T]{compose.DedupeStep(d, span)} }
}

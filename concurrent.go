package weir

import "github.com/weirstream/weir/internal/compose/guard"

// Concurrent lets a step make up to n calls at once, from 1 to 10,000, in each slot or,
// on other runners, in each bundle. It is for a step that waits, as for a service.
// Outputs and failures go on in the order of the step's input, each with its
// element's origin, event time, window and pane. A bundle ends only when all its
// calls have, so no commit passes an unfinished element. 1 is the default.
//
// [Retry] and [Timeout] apply to each call, and hold up no other. But the step
// runs at most 8n calls ahead of one that has not returned.
//
// A [StructFn] or [AdaptDoFn] step gets up to n instances, each with its own Setup
// and still used by one goroutine at a time. They are made as they are needed, and
// have StartBundle and FinishBundle only in the bundles that need them. A step with
// side inputs is refused, and so is a DoFn whose FinishBundle takes an emitter.
// So are a [Branch], a [Table] and a step with state, which ignore the option if it is their chain's.
//
// While Weir looks for an element that kills the process, it makes one call at a time.
func Concurrent(n int) Option { return Option{guard.Concurrent(n, false)} }

// ConcurrentUnordered is [Concurrent], except that an element's outputs go on as soon
// as its call returns. A slow call then holds up only the end of its bundle.
func ConcurrentUnordered(n int) Option { return Option{guard.Concurrent(n, true)} }

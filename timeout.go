package weir

import (
	"time"

	"github.com/weirstream/weir/internal/compose/guard"
)

// Timeout limits each call of a step to d. The call's context then ends, and the
// attempt has failed with a [Transient] error of the type "weir.timeoutError",
// whatever it returns later, unless that is a [Fatal] error. Under [Retry] each
// attempt has the whole of d. Zero, the default, means no limit. The context
// also ends when the call returns.
//
// Go cannot stop a goroutine, so a call that has not returned a little later (a
// tenth of d, from 100 ms to 1 s) is abandoned: it runs on, and its outputs and
// metrics are dropped. It still has its element, so the step must not change that
// in place. The job stops if more than 64 abandoned calls of one step are running
// in one worker process, or 64 times the n of [Concurrent].
//
// An abandoned call also keeps its instance of a [StructFn] or [AdaptDoFn] step,
// which is torn down if the call ever returns. A new one takes over, with Setup and
// StartBundle, which no limit applies to. If the step has a FinishBundle, the new
// instance is first given the bundle's earlier elements again, with their outputs
// dropped, so that none which the old one held back is lost.
func Timeout(d time.Duration) Option { return Option{guard.Timeout(d)} }

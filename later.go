package weir

import (
	"time"

	"github.com/weirstream/weir/internal/compose/guard"
)

// RetryLaterFn declares the key whose order a step must keep, and returns the function that makes an option of the delays before its further attempts:
//
//	var laterByAccount = weir.RetryLaterFn(func(p Payment) string { return p.Account })
//
//	weir.Apply(payments, "Charge", charge, laterByAccount(time.Minute, 10*time.Minute, 2*time.Hour))
//
// An element for which the step returns a [Transient] error is parked in its key's state, and tried again when the next delay
// has passed on the clock. After the last attempt it is a [Failure]. Other keys go on meanwhile. Later elements of the
// same key wait behind it, in order, up to 10,000 in all; a further one is a Failure of the type "weir.parkingError".
//
// A parked element holds the watermark, so it is late for no window behind the step, and those close that much later.
// In a drain each gets one last attempt at once. With [Retry], the attempts that fit in half a second come before each delay.
//
// Give the option to one step, in [Apply]. That becomes a step with state: its input is shuffled, and its
// outputs are in the global window. It must be one call for each element, with no side input, StartBundle or FinishBundle.
func RetryLaterFn[T any, K comparable](key func(T) K) func(delays ...time.Duration) Option {
	d := declareKey("RetryLaterFn", key)
	return func(delays ...time.Duration) Option { return Option{guard.RetryLater(d, delays)} }
}

package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/compose/registry"
)

// mostDelays bounds the attempts of weir.RetryLaterFn.
const mostDelays = 1000

// Later has the arguments of weir.RetryLaterFn.
type Later struct {
	Key    string // key in Functions
	Delays []time.Duration
}

// RetryLater is the option that weir.RetryLaterFn makes, for a declared key function.
func RetryLater(key registry.Declaration, delays []time.Duration) Option {
	later := &Later{key.Key, slices.Clone(delays)}
	return func(step *draft) error {
		step.config.Later = later
		if len(later.Delays) == 0 || len(later.Delays) > mostDelays || slices.Min(later.Delays) < time.Millisecond {
			return fmt.Errorf("weir.RetryLaterFn needs from 1 to %d delays of at least a millisecond, and was given %.200s", mostDelays, fmt.Sprint(later.Delays))
		}
		return key.Check()
	}
}

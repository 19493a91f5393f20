package weir

import (
	"time"

	"github.com/weirstream/weir/internal/compose/guard"
)

// PauseOnOutage makes a step wait for a dependency that is down, instead of turning
// good elements into failures. It applies to [Transient] errors only.
//
// On Weir, an element that fails with one is set aside in the runner's state and
// tried again later, while other elements go on. Once after elements in a row, from
// 2 to 1,000, have been set aside, the step pauses and its input waits. It is then
// probed, after a pause that starts at first and doubles up to longest, until a call
// succeeds. Finished work is committed meanwhile, and the job can stop at any time.
//
// A paused step gives up on nothing. Outside a pause, an element becomes a [Failure]
// if it still fails longest after a later element has succeeded. If no element
// follows it, it has two minutes, or longest if that is more.
//
// With [Retry], the attempts that fit in half a second come before the element is set
// aside. Its limit on attempts then no longer makes a failure. The step's input is
// encoded, as for a shuffle, and elements that are set aside may be overtaken.
//
// Other runners cannot set an element aside. There it is retried in place, with the same
// pauses, until it has failed for longest after another element of the step has
// succeeded in the same process. If none does, it holds up its bundle for ever.
//
// A [Table]'s step and a step with state, except an aggregate, keep their order and retry in
// place too. They give an element at most about two minutes, or longest if that is more.
//
// An after of zero, the default, means no such policy.
func PauseOnOutage(after int, first, longest time.Duration) Option {
	return Option{guard.PauseOnOutage(after, first, longest)}
}

package guard

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/witness"
)

// mostInARow is the most elements that the runner sets aside for a step in one slot.
const mostInARow = 1000

// PauseOnOutage is weir.PauseOnOutage.
func PauseOnOutage(after int, first, longest time.Duration) Option {
	return func(step *draft) error {
		call := fmt.Sprintf("weir.PauseOnOutage(%d, %v, %v)", after, first, longest)
		switch {
		case after == 0:
			step.config.Outage = nil
		case after < 2 || after > mostInARow:
			return fmt.Errorf("%s needs from 2 to %d elements in a row, since one alone may be a bad one; use 0 for no pause", call, mostInARow)
		case first < time.Millisecond || longest < first:
			return fmt.Errorf("%s needs pauses with 1ms <= first <= longest", call)
		default:
			step.config.Outage = &OutagePolicy{After: after, First: first, Longest: longest, ID: limitIDs.Add(1)}
		}
		return nil
	}
}

// OutagePolicy has the arguments of weir.PauseOnOutage.
type OutagePolicy struct {
	After          int
	First, Longest time.Duration
	ID             int64 // as in failureLimit
	// InOrder is set if no element may overtake another, so none can show that the one before it is bad.
	InOrder bool `json:",omitzero"`
}

// KeepOrder is for a step whose elements cannot be set aside.
func (config *StepConfig) KeepOrder() {
	if config.Outage != nil {
		config.Outage.InOrder = true
	}
}

// HandBack passes between a step with an [OutagePolicy] and a runner that can take an element back
// and bring it again later. The runner sets it anew for each bundle.
type HandBack struct {
	// Earlier counts the calls that have already failed for the element. Once forbids
	// retries in place, and Last makes a transient error a failure like any other.
	Earlier    int64
	Once, Last bool

	// Succeeded counts elements.
	Succeeded int
	// Attempts is not zero once an element has been handed back, after so many calls in all. It
	// has had no output and no failure, and the bundle must end. Cause is its last error.
	Attempts int64
	Cause    string
	// Certain is set if that error is a [failure.CertainOutage].
	Certain bool

	// Overlapping takes the place of those two for a step that works on several elements at once.
	Overlapping Overlapping
}

func (o *outage) takes(err error) bool {
	return o.handBack != nil && worthRetrying(err) && (!o.handBack.Last || o.policy != nil && isCertain(err))
}

func isCertain(err error) bool { return failure.HasMark(err, failure.Certain) }

// HandBackTo has the guard hand an element back instead of waiting with it for long.
func (g *Guard) HandBackTo(h *HandBack) { g.outage.handBack = h }

// inPlaceFor bounds the retries of an element that can be handed back, since the runner can neither commit nor stop during them.
const inPlaceFor = 500 * time.Millisecond

// outage is a guard's part in an [OutagePolicy].
type outage struct {
	policy   *OutagePolicy // nil for a step without one
	handBack *HandBack     // nil on other runners, which have health instead
	health   *health
}

// health tells the elements of a step that wait in one process whether others succeed.
type health struct {
	waiting atomic.Int64
	// successes counts only while some wait, so that healthy goroutines write nothing shared.
	successes atomic.Int64
	warnings  warningGate
}

var healthOfSteps perStep[health]

func (o *outage) setUp(config StepConfig) {
	if o.policy = config.Outage; o.policy != nil {
		o.health = healthOfSteps.of(config.Name, o.policy.ID)
	}
}

func (o *outage) succeed() {
	if o.handBack != nil {
		o.handBack.Succeeded++
	} else if o.health.waiting.Load() > 0 {
		o.health.successes.Add(1)
	}
}

// allows reports whether there is time for another of Retry's attempts, which would begin so long after the first failure.
func (o *outage) allows(after time.Duration) bool {
	return o.handBack == nil || !o.handBack.Once && after <= inPlaceFor
}

// handsBack leaves an element to the runner, if that will bring it again.
func (g *Guard) handsBack(ctx context.Context, attempts int64, err error) bool {
	h := g.outage.handBack
	if !g.outage.takes(err) {
		return false
	}
	g.countRetry(ctx, err)
	h.Attempts, h.Cause, h.Certain = attempts, causeOf(err), isCertain(err)
	return true
}

func causeOf(err error) string { return fmt.Sprintf("%.300s", fmt.Sprint(err)) }

func (g *Guard) countRetry(ctx context.Context, err error) {
	g.setbacks.retries.Inc(ctx, 1)
	show(ctx, witness.Retry, err)
}

// aloneFor is the least time in which an element that holds up all others may still be the victim of an outage.
const aloneFor = 2 * time.Minute

// waitOut retries in place an element that has had so many attempts. It gives up if the element still fails, for
// the policy's longest pause, after another one has succeeded; and in a step that keeps the order, after a time in any case.
// It waits for a certain outage to end, except under a test driver, whose test could not go on to end it.
func (g *Guard) waitOut(ctx context.Context, in beam.T, attempts int64, err error) (int64, error) {
	policy, health := g.outage.policy, g.outage.health
	health.waiting.Add(1)
	defer health.waiting.Add(-1)
	backOff, successes := retryPolicy{First: policy.First, Longest: policy.Longest}, health.successes.Load()
	var overtaken time.Time
	began, paused := time.Now(), time.Duration(0) // A test driver skips the pauses.
	for probes := int64(1); worthRetrying(err); probes++ {
		looksBad := !overtaken.IsZero() && time.Since(overtaken) >= policy.Longest ||
			policy.InOrder && max(paused, time.Since(began)) >= max(aloneFor, policy.Longest)
		if looksBad && (!isCertain(err) || witness.SkipsPauses(ctx)) {
			break
		}
		g.countRetry(ctx, err)
		if _, due := health.warnings.pass(time.Now()); due {
			log.Warnf(ctx, "weir: step %q: waiting for an outage to end; attempt %d of an element failed with %.300q", g.name, attempts, fmt.Sprint(err))
		}
		paused += backOff.wait(ctx, probes)
		if ctx.Err() != nil {
			break
		}
		if overtaken.IsZero() && health.successes.Load() != successes {
			overtaken = time.Now()
		}
		attempts, err = attempts+1, g.call(ctx, in)
	}
	return attempts, err
}

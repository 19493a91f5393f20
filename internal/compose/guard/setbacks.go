package guard

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir/internal/compose/witness"
)

// warningInterval is the least time between two warnings of one kind for one step in a process.
const warningInterval = 10 * time.Second

// setbacks makes a step's retries and time-outs known, which leave no failure if a later attempt succeeds.
type setbacks struct {
	step              string
	retries, timeouts beam.Counter
	warnings          *stepWarnings
}

type stepWarnings struct{ retries, timeouts warningGate }

var warningsOfSteps perStep[stepWarnings]

func newSetbacks(step string) setbacks {
	return setbacks{
		step: step, warnings: warningsOfSteps.of(step, 0),
		retries: beam.NewCounter(witness.RetriesNamespace, step), timeouts: beam.NewCounter(witness.TimeoutsNamespace, step),
	}
}

// retrying is called before the pause that follows a failed attempt, which may be long.
func (s *setbacks) retrying(ctx context.Context, attempt, of int64, err error) {
	s.retries.Inc(ctx, 1)
	show(ctx, witness.Retry, err)
	if count, due := s.warnings.retries.pass(time.Now()); due {
		log.Warnf(ctx, "weir: step %q: retrying after attempt %d of %d failed with %.300q (retries in this process so far: %d)", s.step, attempt, of, fmt.Sprint(err), count)
	}
}

func (s *setbacks) timedOut(ctx context.Context, err error) {
	s.timeouts.Inc(ctx, 1)
	show(ctx, witness.Timeout, err)
	if count, due := s.warnings.timeouts.pass(time.Now()); due {
		log.Warnf(ctx, "weir: step %q: a call timed out: %.300q (time-outs in this process so far: %d)", s.step, fmt.Sprint(err), count)
	}
}

func show(ctx context.Context, kind witness.SetbackKind, err error) {
	if see := witness.OfSetbacks(ctx); see != nil {
		// Unlike a call of Error, Sprint survives a method that panics.
		see(witness.Setback{Transform: metrics.GetTransformID(ctx), Kind: kind, At: time.Now(), Message: fmt.Sprint(err)})
	}
}

// warningGate counts events, and lets one be logged in each warningInterval.
type warningGate struct {
	count atomic.Int64
	last  atomic.Pointer[time.Time]
}

func (g *warningGate) pass(now time.Time) (count int64, due bool) {
	count, last := g.count.Add(1), g.last.Load()
	return count, (last == nil || now.Sub(*last) >= warningInterval) && g.last.CompareAndSwap(last, new(now))
}

package guard

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

// Timeout is weir.Timeout.
func Timeout(d time.Duration) Option {
	return func(step *draft) error {
		if d < 0 {
			return fmt.Errorf("weir.Timeout(%v) is negative; use 0 for no limit", d)
		}
		step.config.Timeout = timeLimit{}
		if d > 0 {
			step.config.Timeout = timeLimit{Max: d, ID: limitIDs.Add(1)}
		}
		return nil
	}
}

// timeLimit is zero for a step without a Timeout.
type timeLimit struct {
	Max time.Duration
	ID  int64 // as in failureLimit
}

// grace is how long a call may take to return once its context has ended.
func (l timeLimit) grace() time.Duration {
	return min(max(l.Max/10, 100*time.Millisecond), time.Second)
}

// mostAbandoned bounds the goroutines that one step may leave behind in a process, for each call that it makes at once.
const mostAbandoned = 64

// abandonedCalls counts those that have not returned.
var abandonedCalls perStep[atomic.Int64]

// Owner has whatever a step's calls share, and replaces it when the guard can no longer trust it:
// a call that is abandoned goes on using it.
type Owner interface {
	// Retire cuts the current processor off from all that is live. The guard calls
	// release, on any goroutine, once that processor's last call has returned.
	Retire() (release func(context.Context), err error)
	// Renew returns the next processor.
	Renew(ctx context.Context) (Processor, error)
}

// Buffer is the [Owner] of a processor that may hold elements back until its bundle ends.
type Buffer interface {
	Owner
	// Took is told of each element that the processor has accepted.
	Took(in beam.T)
	// Taken gives those of the bundle in progress, for a new processor.
	Taken() iter.Seq[beam.T]
}

// SetOwner must come before Setup. A step without an owner keeps its processor whatever happens.
func (g *Guard) SetOwner(owner Owner) { g.owner = owner }

// BeforeAbandoning lets a runner wait longer for a call that is past its limit. The call is abandoned even if it returns meanwhile.
func (g *Guard) BeforeAbandoning(linger func(returned <-chan struct{})) { g.linger = linger }

func (g *Guard) lingerOver(c *timedCall) {
	if g.linger != nil {
		g.linger(c.returned)
	}
}

// timed makes a step's calls under a time limit, each on a goroutine of its own.
type timed struct {
	step      string
	limit     timeLimit
	abandoned *atomic.Int64
	most      int64 // of those
	setbacks  *setbacks
	linger    func(*timedCall)

	current Processor // nil if it was retired, and could not be renewed
	owner   Owner     // may be nil
	buffer  Buffer    // the owner, if it is one
}

// limitTime puts the guard's processor under the limit, if there is one.
func (g *Guard) limitTime(limit timeLimit, callsAtOnce int) {
	if limit.Max == 0 {
		return
	}
	t := &timed{
		step: g.name, limit: limit, abandoned: abandonedCalls.of(g.name, limit.ID), setbacks: &g.setbacks, linger: g.lingerOver,
		current: g.process, owner: g.owner, most: mostAbandoned * int64(callsAtOnce),
	}
	t.buffer, _ = g.owner.(Buffer)
	g.process = t.process
}

// process is a Processor. An abandoned call keeps out, so the guard then gets none back.
func (t *timed) process(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
	if err := t.checkLeak(); err != nil {
		return out, fatal(err)
	}
	if t.current == nil {
		if err := t.renew(ctx); err != nil {
			return out, fatal(err)
		}
	}
	c := t.start(ctx, in, out)
	if !c.await(t.limit.grace()) {
		t.linger(c)
		return nil, t.giveUp(ctx, c, "it had not returned "+t.limit.grace().String()+" later, and was abandoned")
	}
	c.metrics.addTo(ctx)
	switch {
	case !c.late && c.err == nil && t.buffer != nil:
		t.buffer.Took(in)
		return c.outputs, nil
	case !c.late || failure.HasMark(c.err, failure.Fatal):
		return c.outputs, c.err
	case c.err != nil:
		return c.outputs, t.timedOut(ctx, fmt.Sprintf("it then returned the error: %v", c.err))
	}
	const tooLate = "it then succeeded, too late"
	if t.buffer != nil {
		// The processor may hold the element, which would end as an output and as a failure.
		return nil, t.giveUp(ctx, c, tooLate)
	}
	return c.outputs, t.timedOut(ctx, tooLate)
}

// timedOut returns the error of a call that was not in time.
func (t *timed) timedOut(ctx context.Context, sequel string) error {
	if ctx.Err() != nil {
		return ctx.Err() // The bundle has ended, which is no fault of the call.
	}
	err := &failure.OwnError{Type: "weir.timeoutError", Message: fmt.Sprintf("the call passed its Timeout of %v; %s", t.limit.Max, sequel)}
	t.setbacks.timedOut(ctx, err)
	return new(failure.WithMark(err, failure.Transient))
}

// giveUp is timedOut for a call that has spoiled its processor.
func (t *timed) giveUp(ctx context.Context, c *timedCall, sequel string) error {
	timeout := t.timedOut(ctx, sequel)
	err := t.retire(ctx, c)
	if err == nil && t.current == nil && ctx.Err() == nil {
		err = t.renew(ctx)
	}
	if err != nil {
		return fatal(err)
	}
	return timeout
}

// retire leaves the current processor to c, its last call.
func (t *timed) retire(ctx context.Context, c *timedCall) (err error) {
	release := func(context.Context) {}
	if t.owner != nil {
		t.current = nil
		release, err = t.owner.Retire()
	}
	// The count covers the release too, since a Teardown may hang as its call did.
	t.abandoned.Add(1)
	detached, _ := withOwnMetrics(context.WithoutCancel(ctx), ctx)
	go func() {
		defer t.abandoned.Add(-1)
		<-c.returned
		release(detached)
	}()
	if err != nil {
		return err
	}
	return t.checkLeak()
}

func (t *timed) checkLeak() error {
	if t.abandoned.Load() <= t.most {
		return nil
	}
	return fmt.Errorf("more than %d calls that passed the Timeout of %v have still not returned, and each keeps a goroutine and its memory; "+
		"make the step return when its context ends", t.most, t.limit.Max)
}

// renew gets a new processor, and gives it the elements that the last one may have held.
// Their outputs and metrics have been taken once, so these are dropped.
func (t *timed) renew(ctx context.Context) (err error) {
	next, err := t.owner.Renew(ctx)
	if err != nil {
		return fmt.Errorf("replacing its instance after a time-out: %w", err)
	}
	t.current = next
	if t.buffer == nil {
		return nil
	}
	for in := range t.buffer.Taken() {
		c := t.start(ctx, in, nil)
		if !c.await(t.limit.grace()) || c.late {
			err = fmt.Errorf("the call passed its Timeout of %v", t.limit.Max)
		} else {
			err = c.err
		}
		if err != nil {
			_ = t.retire(ctx, c) // The job stops for the first error.
			return fmt.Errorf("after a time-out its new instance failed on an earlier element of the bundle, which the old one may have held for FinishBundle: %w", err)
		}
	}
	return nil
}

func fatal(err error) error { return new(failure.WithMark(err, failure.Fatal)) }

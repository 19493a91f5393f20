package guard

import (
	"context"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

// A step whose calls overlap does [Guard.Run] in two halves. Each of its instances has a guard that
// makes the calls, on any goroutine. One more, the front, settles the outcomes on the bundle's
// goroutine. Only the front is known to the runner, and only it reports failures and applies limits.

// Outcome is what the calls for one element have come to.
type Outcome struct {
	Outputs []beam.U // They count only if there is no error.
	Err     error

	attempts  int64
	overruled bool
	again     bool // as in [Guard.Again]
}

// Fatal reports whether settling the outcome will stop the job, whatever else happens.
func (o *Outcome) Fatal() bool { return o.Err != nil && failure.HasMark(o.Err, failure.Fatal) }

// Follow prepares the guard to make calls for a front. Those that are on the bundle's goroutine may be lingered over.
func (g *Guard) Follow(front *Guard, onBundle bool) {
	g.outage.handBack, g.linger = front.outage.handBack, nil
	if onBundle {
		g.linger = front.linger
	}
}

// Overruled returns the outcome of an element that must not be tried. See [Guard.Overrule].
func (g *Guard) Overruled() (Outcome, bool) {
	return Outcome{Err: g.overruled, overruled: true}, g.overruled != nil
}

// Try calls the step for one element, as often as its policies allow.
func (g *Guard) Try(ctx context.Context, in beam.T) Outcome {
	attempts, err := g.tryAgain(ctx, in, g.call(ctx, in))
	o := Outcome{Err: err, attempts: attempts}
	if err == nil {
		o.Outputs = slices.Clone(g.outputs)
		g.outage.answered()
	}
	clear(g.outputs) // An idle instance must not keep them in memory.
	return o
}

// answered tells the elements that wait in place of a success. They cannot wait until it is settled, since that may be after them.
func (o *outage) answered() {
	if o.policy != nil && o.handBack == nil {
		o.succeed()
	}
}

// Settle is the rest of [Guard.Run]. If the element has succeeded, its outputs must be emitted next.
func (g *Guard) Settle(ctx context.Context, origin beam.X, in beam.T, o Outcome, fail func(failure.Record)) (succeeded bool, stop error) {
	if o.overruled {
		fail(g.reporter.Report(ctx, origin, in, o.Err))
		return false, nil
	}
	if o.Err == nil && g.headers != nil {
		g.addHeaders(origin, o.Outputs)
	}
	if o.Err == nil && g.carrier != nil {
		o.Err = g.carrier.Accept(origin, o.Outputs)
	}
	if o.Err != nil {
		g.Again(o.again)
		return false, g.giveUp(ctx, origin, in, o.attempts, o.Err, fail)
	}
	g.succeed()
	return true, nil
}

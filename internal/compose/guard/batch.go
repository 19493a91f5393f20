package guard

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

// Batch is the element that the [Processor] of a batch step is given. Its outputs are an [Answer] for each.
type Batch []beam.T

// Answer is what a batch step says of one element.
type Answer struct {
	Value beam.U
	Err   error
}

// Map returns a batch of what f makes of each element. Its error is that of one element alone.
func (b Batch) Map(f func(beam.T) (beam.T, error)) (Batch, error) {
	mapped := make(Batch, len(b))
	for i, in := range b {
		var err error
		if mapped[i], err = f(in); err != nil {
			return nil, someElementError{err}
		}
	}
	return mapped, nil
}

// someElementError is the error of an element of a batch, which does not say which.
type someElementError struct{ error }

// TryBatch is [Guard.Try] for a batch step. An attempt after the first has only the elements that are worth it.
func (g *Guard) TryBatch(ctx context.Context, batch Batch) []Outcome {
	b := batchCalls{guard: g, batch: batch, outcomes: make([]Outcome, len(batch))}
	for i := range batch {
		b.open = append(b.open, i)
		if h := g.outage.handBack; h != nil {
			b.outcomes[i].attempts = h.Earlier
		}
	}
	// To the policies the batch is one element, which fails for as long as a part of it is open.
	whole := *g
	whole.process, whole.outputs = b.attempt, nil
	_, _ = whole.tryAgain(ctx, nil, whole.call(ctx, nil)) // The outcomes have the attempts and the errors.
	clear(g.outputs)
	return b.outcomes
}

// batchCalls is the calls for one batch.
type batchCalls struct {
	guard    *Guard
	batch    Batch
	outcomes []Outcome
	open     []int // the places of the elements that are worth an attempt
}

// attempt is a Processor that ignores its element.
func (b *batchCalls) attempt(ctx context.Context, _ beam.T, _ []beam.U) ([]beam.U, error) {
	b.call(ctx, b.open)
	var next error
	for _, i := range b.open {
		o := &b.outcomes[i]
		o.attempts++
		switch {
		case o.Err == nil:
			b.guard.outage.answered()
		case o.Fatal():
			return nil, o.Err
		case next == nil && worthRetrying(o.Err):
			next = o.Err
		}
	}
	b.open = slices.DeleteFunc(b.open, func(i int) bool { return !worthRetrying(b.outcomes[i].Err) })
	return nil, next
}

// call gives the elements at these places their outcomes. If one of them has spoiled the call
// for all, it calls each half again, so that only that element fails.
func (b *batchCalls) call(ctx context.Context, places []int) {
	part := make(Batch, len(places))
	for i, at := range places {
		part[i] = b.batch[at]
	}
	g := b.guard
	err := g.call(ctx, part)
	spoiled := failure.IsPanic(err) && !failure.HasMark(err, failure.Transient) && !failure.HasMark(err, failure.Fatal)
	if some, ok := err.(someElementError); ok { //nolint:errorlint // Weir does not wrap it.
		err, spoiled = some.error, true
	}
	if err == nil && len(g.outputs) != len(part) {
		spoiled = true
		err = &failure.OwnError{Type: "weir.batchError", Message: fmt.Sprintf(
			"the step returned %d outcomes for a batch of %d; return one for each element, in their order", len(g.outputs), len(part))}
	}
	if half := len(places) / 2; spoiled && half > 0 && ctx.Err() == nil {
		b.call(ctx, places[:half])
		b.call(ctx, places[half:])
		return
	}
	for i, at := range places {
		o := &b.outcomes[at]
		o.Err, o.again = err, err != nil && i > 0
		if err == nil {
			o.Outputs, o.Err = g.outputs[i].(Answer).outputs()
		}
	}
}

func (a Answer) outputs() ([]beam.U, error) {
	switch {
	case a.Err != nil:
		return nil, a.Err
	case holdsNil(reflect.ValueOf(a.Value)):
		return nil, failure.NilOutputError{}
	}
	return []beam.U{a.Value}, nil
}

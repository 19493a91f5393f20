package dofn

import (
	"context"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/compose/failure"
)

// Beam's emitters put an output in the windows and pane of the element in progress, and in FinishBundle
// in the global window. A [Pool] emits for earlier elements. So it declares its outputs with these
// types, and registers an emitter for them that can emit anywhere. That works on every runner.
type (
	placedOutput[T any]     func(T)
	placedPairOutput[K any] func(K, beam.U)
)

func init() {
	registerPlaced[placedOutput[beam.U]]()
	registerPlaced[placedPairOutput[beam.T]]()
	registerPlaced[placedPairOutput[beam.X]]()
}

func registerPlaced[Output any]() {
	exec.RegisterEmitter(reflect.TypeFor[Output](), func(next exec.ElementProcessor) exec.ReusableEmitter { return &emitter{next: next} })
}

// PlacedFailures returns the [FailureEmitter] of a [Pool].
func PlacedFailures[Failure any](convert func(failure.Record) Failure) FailureEmitter {
	registerPlaced[placedOutput[Failure]]()
	return FailureEmitter{
		Type: reflect.TypeFor[placedOutput[Failure]](),
		Call: func(to any, f failure.Record) { to.(placedEmitter).emit(convert(f), nil) },
	}
}

// place is where an element lies.
type place struct {
	pane    beam.PaneInfo
	windows []beam.Window
	time    beam.EventTime
}

// emitter is one output of a DoFn.
type emitter struct {
	next    exec.ElementProcessor
	ctx     context.Context
	current place
}

// Init implements exec.ReusableEmitter.
func (e *emitter) Init(ctx context.Context, pane beam.PaneInfo, windows []beam.Window, time beam.EventTime) error {
	e.ctx, e.current = ctx, place{pane, windows, time}
	return nil
}

// Value implements exec.ReusableEmitter. Beam hands it to a [method] as it is, so it need not be a function.
func (e *emitter) Value() any { return e }

// here returns the place of the element in progress, for use after it.
func (e *emitter) here() place {
	return place{e.current.pane, slices.Clone(e.current.windows), e.current.time}
}

// placedEmitter emits in one place.
type placedEmitter struct {
	to *emitter
	at place
}

// emit takes a value and nil, or a key and a value. Like Beam's emitters it panics with the error of a later step.
func (p placedEmitter) emit(first, second beam.T) {
	element := &exec.FullValue{Elm: first, Elm2: second, Timestamp: p.at.time, Windows: p.at.windows, Pane: p.at.pane}
	if err := p.to.next.ProcessElement(p.to.ctx, element); err != nil {
		panic(err)
	}
}

package weir

import (
	"cmp"
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
	"github.com/weirstream/weir/internal/compose/registry"
)

// Outcome is what a batch step makes of one element: its output or, if Err is not nil, its error.
type Outcome[T any] struct {
	Value T
	Err   error
}

// BatchFn declares a step that takes up to size elements in one call, from 1 to
// 10,000, and returns an [Outcome] for each, in their order. Each output and each
// [Failure] has its own element's origin, event time, window and pane. The step never
// waits for more input: a batch is smaller if its bundle has no more.
//
// An error that fn returns is that of every element, and so is the end of a [Timeout].
// [Transient] and [Fatal] count in either kind of error, and [Retry] calls fn
// again with only the elements that are worth it. With [Concurrent], up to n batches
// are in progress at once.
//
// If fn panics, or returns the wrong number of outcomes, it is called again with each
// half of the batch, and so on, until only the elements that cause that have failed.
// So fn must be safe to repeat, and must not change the elements in place.
func BatchFn[In, Out any](size int, fn func(ctx context.Context, batch []In) ([]Outcome[Out], error)) Step[In, Out] {
	if fn == nil {
		return Step[In, Out]{compose.RefusedStep(registry.NilFunction("BatchFn"))}
	}
	in := reflect.TypeFor[In]()
	b := dofn.FunctionBlueprint(guard.Function{In: in, Process: func(ctx context.Context, batch beam.T, out []beam.U) ([]beam.U, error) {
		err := callBatch(ctx, fn, batch, func(answer beam.U) { out = append(out, answer) })
		return out, err
	}})
	b.ElementTypes = []reflect.Type{in, reflect.TypeFor[Out]()}
	return Step[In, Out]{compose.HostedStep(declareHosted("BatchFn", b, b.TakeBatches("BatchFn", size)))}
}

// BatchStructFn is to [BatchFn] what [StructFn] is to [MapFn]: S has a configuration
// and may have lifecycle methods, but no side inputs.
//
//	var score = weir.BatchStructFn[*Score](100)
//
//	weir.Apply(c, "Score", score(&Score{URL: *url}))
//
// The context of ProcessBatch does not serve [EventTime] and [Window], since each element has its own.
func BatchStructFn[S interface {
	ProcessBatch(ctx context.Context, batch []In) ([]Outcome[Out], error)
}, In, Out any](size int) func(S) Step[In, Out] {
	bind := func(s *hosted.StructInstance) func(context.Context, beam.T) error {
		process := s.Step().(S).ProcessBatch
		return func(ctx context.Context, batch beam.T) error {
			return callBatch(hosted.WithoutPlace(ctx), process, batch, s.Add)
		}
	}
	b, err := hosted.Struct("BatchStructFn", reflect.TypeFor[S](), reflect.TypeFor[In](), reflect.TypeFor[Out](), sideTypes{}, bind)
	if err == nil {
		err = cmp.Or(checkStateless(reflect.TypeFor[S]()), b.TakeBatches("BatchStructFn", size))
	}
	d := declareHosted("BatchStructFn", b, err)
	return func(config S) Step[In, Out] {
		return Step[In, Out]{compose.StructStep(d, reflect.ValueOf(config), sideTypes{})}
	}
}

// callBatch calls fn with a guard.Batch, and gives add a guard.Answer for each outcome.
func callBatch[In, Out any](ctx context.Context, fn func(context.Context, []In) ([]Outcome[Out], error), batch beam.T, add func(beam.U)) error {
	elements := batch.(guard.Batch)
	typed := make([]In, len(elements))
	for i, in := range elements {
		typed[i] = in.(In)
	}
	outcomes, err := fn(ctx, typed)
	for _, o := range outcomes {
		add(guard.Answer{Value: o.Value, Err: o.Err})
	}
	return err
}

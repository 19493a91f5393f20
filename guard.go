package weir

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// guard runs one step's function and turns what goes wrong in it into a Failure.
//
// It must never emit while it can recover. Beam runs fused DoFns inside emit and
// reports their errors by panicking, so a recover around emit would blame this
// step for another's error and let the job succeed with data lost.
type guard struct {
	name    string
	process processor
	origin  formatter // nil if untracked
	outputs []beam.U  // reused, so that success allocates nothing
}

// setup prepares the guard for the function that config names.
func (g *guard) setup(config stepConfig) error {
	process, err := processors.lookup(config.Step)
	if err != nil {
		return fmt.Errorf("weir: step %q: %w", config.Name, err)
	}
	return g.setupWith(config, process)
}

// setupWith prepares the guard for process, which a retry calls again with the
// same element.
func (g *guard) setupWith(config stepConfig, process processor) (err error) {
	g.name, g.process = config.Name, process
	if config.Origin != "" {
		g.origin, err = formatters.lookup(config.Origin)
	}
	if err != nil {
		return fmt.Errorf("weir: step %q: %w", config.Name, err)
	}
	return nil
}

// run returns the outputs for in, which are valid until the next call, or reports
// a failure and returns none. An error must stop the job; it names the step.
func (g *guard) run(ctx context.Context, origin beam.X, in beam.T, fail func(Failure)) ([]beam.U, error) {
	clear(g.outputs)
	g.outputs = g.outputs[:0]
	if err := g.call(ctx, in); err != nil {
		fail(g.failure(origin, in, err))
		return nil, nil
	}
	return g.outputs, nil
}

func (g *guard) call(ctx context.Context, in beam.T) (err error) {
	returned := false
	defer func() {
		if !returned {
			err = g.interrupted(recover())
		}
	}()
	g.outputs, err = g.process(ctx, in, g.outputs)
	returned = true
	return err
}

// interrupted explains why the step's function did not return.
func (g *guard) interrupted(recovered any) error {
	stack := string(debug.Stack())
	if recovered == nil && exiting() {
		// Nothing can stop runtime.Goexit, and Beam would wait for this goroutine's
		// bundle for ever. A panic that nobody can recover ends the worker instead.
		go panic(fmt.Sprintf("weir: step %q called runtime.Goexit, as t.Fatal does; return an error instead\n\n%s", g.name, stack))
	}
	return &panicError{value: recovered, stack: stack}
}

// exiting reports whether runtime.Goexit runs the current deferred call. A nil
// from recover does not prove it: under GODEBUG=panicnil=1, panic(nil) gives one.
func exiting() bool {
	var callers [8]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	for {
		frame, more := frames.Next()
		if frame.Function == "runtime.Goexit" || !more {
			return frame.Function == "runtime.Goexit"
		}
	}
}

func (g *guard) failure(origin beam.X, in beam.T, err error) Failure {
	f := Failure{
		PipelineStep: g.name,
		InputElement: safely("input element", func() string { return formatElement(in) }),
		Timestamp:    time.Now().UTC(),
	}
	f.ExceptionType, f.ExceptionMessage, f.StackTrace = describe(err)
	if g.origin != nil {
		f.HasOrigin = true
		f.OriginElement = safely("origin", func() string { return g.origin(origin) })
	}
	return f
}

package process

import (
	"fmt"
	"runtime/debug"
)

// guarded returns what f does, or its panic as an error. Every goroutine of a run needs
// that: the process may serve other jobs, or be a service that only embeds the runner.
func guarded(who string, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &panicError{who: who, cause: fmt.Sprint(cause), stack: debug.Stack()}
		}
	}()
	return f()
}

// reportPanic is guarded for a function that has no error of its own.
func reportPanic(who string, report func(error), f func()) {
	if err := guarded(who, func() error { f(); return nil }); err != nil {
		report(err)
	}
}

// panicError ends the run, since nothing says that a retry would fare better.
type panicError struct {
	who, cause string
	stack      []byte
}

func (e *panicError) Error() string {
	return fmt.Sprintf("%s panicked; what was committed stands: %s\n\n%s", e.who, e.cause, e.stack)
}

// Package initpos names a declaration by its place in package initialisation,
// which a worker that runs the same program repeats.
package initpos

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Caller returns the line that package initialisation is executing on this
// goroutine, if it is. Unlike a function's name, that position is the same however
// the binary was inlined or stripped, and wherever it was built.
func Caller() (string, bool) {
	callers := make([]uintptr, 64)
	n := runtime.Callers(1, callers)
	for n == len(callers) {
		callers = make([]uintptr, 2*n)
		n = runtime.Callers(1, callers)
	}
	frames := runtime.CallersFrames(callers[:n])
	var callee runtime.Frame
	for {
		frame, more := frames.Next()
		if strings.HasPrefix(frame.Function, "runtime.doInit") {
			return fmt.Sprintf("%s(%s:%d)", callee.Function, path.Base(callee.File), callee.Line), true
		}
		if !more {
			return "", false
		}
		callee = frame
	}
}

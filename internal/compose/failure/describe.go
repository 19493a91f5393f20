package failure

import (
	"fmt"
	"slices"
)

// describe returns the type, message and stack trace that a Failure shows for err.
func describe(err error) (typeName, message, stack string) {
	if err == nil {
		return "nil", "<no error was given>", ""
	}
	text := func(err error) string { return safely("error message", func() string { return err.Error() }) }

	// No unwrapping: only Recovered makes a panicError, and the guard never wraps one.
	if p, ok := err.(*panicError); ok { //nolint:errorlint
		if cause := p.Unwrap(); cause != nil {
			return specificType(cause), text(err), p.stack
		}
		return "panic", text(err), p.stack
	}
	if own, ok := err.(*OwnError); ok { //nolint:errorlint // Weir does not wrap it.
		return own.Type, own.Message, own.Stack
	}
	for _, cause := range causes(err) {
		// By convention, an error that records a stack prints it for %+v.
		if _, ok := cause.(fmt.Formatter); ok {
			if detail := safely("stack trace", func() string { return fmt.Sprintf("%+v", cause) }); detail != text(cause) {
				stack = detail
				break
			}
		}
	}
	return specificType(err), text(err), stack
}

// NilOutputError takes the place of an output that would fail the job in a coder.
type NilOutputError struct{}

func (NilOutputError) Error() string {
	return "an output is nil, or is a slice or KV with a nil in it, which Beam cannot encode; return an error, or drop the element with a filter or a flat-map"
}

// OwnError is a failure that Weir itself has found. It wraps nothing, so that its type is the failure's.
type OwnError struct {
	// Type is the failure's ExceptionType, such as "weir.timeoutError".
	Type, Message string
	// Stack is set if the error stands for a panic that was recovered elsewhere.
	Stack string
}

func (e *OwnError) Error() string { return e.Message }

// typeOf returns the name of err's type. Dead letters are stored and selected by
// that name, so Weir's own errors have names that do not depend on their package.
func typeOf(err error) string {
	switch own := err.(type) { //nolint:errorlint // The caller has unwrapped it.
	case NilOutputError:
		return "weir.nilOutputError"
	case *OwnError:
		return own.Type
	}
	return fmt.Sprintf("%T", err)
}

// vagueTypes say nothing about what went wrong.
var vagueTypes = []string{"*errors.errorString", "*errors.joinError", "*fmt.wrapError", "*fmt.wrapErrors", "*weir.markedError"}

// specificType names the innermost error whose type is not vague, or else the
// innermost one. Of joined errors, the first that has such a type counts.
func specificType(err error) string {
	var specific, innermost string
	for _, cause := range causes(err) {
		name := typeOf(cause)
		if !slices.Contains(vagueTypes, name) {
			specific = name
		}
		innermost = name
		if specific != "" && len(unwrap(cause)) == 0 {
			break
		}
	}
	if specific == "" {
		return innermost
	}
	return specific
}

// causes lists err and what it wraps, depth first. Unlike errors.As, it survives
// an Unwrap method that panics or leads in a circle.
func causes(err error) []error {
	const limit = 1000
	var found []error
	var visit func(error)
	visit = func(err error) {
		if err == nil || len(found) == limit {
			return
		}
		found = append(found, err)
		for _, cause := range unwrap(err) {
			visit(cause)
		}
	}
	visit(err)
	return found
}

func unwrap(err error) (wrapped []error) {
	_ = try(func() {
		switch err := err.(type) { //nolint:errorlint
		case interface{ Unwrap() error }:
			if cause := err.Unwrap(); cause != nil {
				wrapped = []error{cause}
			}
		case interface{ Unwrap() []error }:
			wrapped = err.Unwrap()
		}
	})
	return wrapped
}

package weir

import "slices"

// Transient marks err as worth another attempt by a step that has [Retry]. Without
// that option it is an error like any other. The mark survives wrapping, leaves
// the message as it is, and is nil for a nil err.
func Transient(err error) error { return withMark(err, markTransient) }

// Fatal marks err as one that stops the job instead of becoming a [Failure], for
// faults that no element is to blame for. It needs no option and wins over
// [Transient]. The mark survives wrapping, leaves the message as it is, and is nil
// for a nil err.
func Fatal(err error) error { return withMark(err, markFatal) }

type mark int

const (
	markTransient mark = iota
	markFatal
)

type markedError struct {
	error
	mark mark
}

func (e *markedError) Unwrap() error { return e.error }

func withMark(err error, m mark) error {
	if err == nil {
		return nil
	}
	return &markedError{err, m}
}

func hasMark(err error, m mark) bool {
	return slices.ContainsFunc(causes(err), func(cause error) bool {
		marked, ok := cause.(*markedError) //nolint:errorlint // causes has unwrapped it
		return ok && marked.mark == m
	})
}

package failure

import "slices"

// Mark says how the guard treats an error.
type Mark int

// The marks of weir.Transient and weir.Fatal.
const (
	Transient Mark = iota
	Fatal
)

// Marked is an error with a mark, and so is a type that embeds it.
type Marked struct {
	Err  error
	Mark Mark
}

func (e *Marked) Error() string { return e.Err.Error() }
func (e *Marked) Unwrap() error { return e.Err }
func (e *Marked) mark() Mark    { return e.Mark }

// HasMark reports whether err, or an error that it wraps, has the mark m.
func HasMark(err error, m Mark) bool {
	return slices.ContainsFunc(causes(err), func(cause error) bool {
		marked, ok := cause.(interface{ mark() Mark }) //nolint:errorlint // causes has unwrapped it
		return ok && marked.mark() == m
	})
}

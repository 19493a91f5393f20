package failure

import "slices"

// Mark says how the guard treats an error.
type Mark int

// The marks of weir.Transient and weir.Fatal.
const (
	Transient Mark = iota
	Fatal
	// Certain is that of [CertainOutage].
	Certain
)

// CertainOutage marks an error that is known to be a dependency's fault. It is transient, and never becomes a
// failure, however many other elements succeed: a step with a cache has successes all through an outage.
func CertainOutage(err error) error {
	return &Marked{&Marked{err, Transient}, Certain}
}

// Marked is an error with a mark, and so is a type that embeds it. Its fields
// are private, so that a logger which encodes the error does not show them.
type Marked struct {
	err error
	as  Mark
}

// WithMark marks an error that is not nil.
func WithMark(err error, m Mark) Marked { return Marked{err, m} }

func (e *Marked) Error() string { return e.err.Error() }
func (e *Marked) Unwrap() error { return e.err }
func (e *Marked) mark() Mark    { return e.as }

// HasMark reports whether err, or an error that it wraps, has the mark m.
func HasMark(err error, m Mark) bool {
	return slices.ContainsFunc(causes(err), func(cause error) bool {
		marked, ok := cause.(interface{ mark() Mark })
		return ok && marked.mark() == m
	})
}

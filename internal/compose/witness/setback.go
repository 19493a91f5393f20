package witness

import (
	"context"
	"time"
)

// Setback is a call that went wrong and may yet leave no failure. It is shown as it
// happens, since a bundle that is stalled by setbacks commits nothing.
type Setback struct {
	// Transform is the id of the transform that made the call.
	Transform string
	Kind      SetbackKind
	At        time.Time
	Message   string
}

// SetbackKind says what has happened. A time-out that is retried is one setback of each kind.
type SetbackKind int

// The kinds of setback.
const (
	Retry SetbackKind = iota
	Timeout
)

// The namespaces of the Beam counters of setbacks. Each counter has its step's name.
const (
	RetriesNamespace  = "weir.retries"
	TimeoutsNamespace = "weir.timeouts"
)

type setbackKey struct{}

// WithSetbacks returns a context in which setbacks are shown to see.
func WithSetbacks(ctx context.Context, see func(Setback)) context.Context {
	return context.WithValue(ctx, setbackKey{}, see)
}

// OfSetbacks returns who wants to see setbacks, or nil.
func OfSetbacks(ctx context.Context) func(Setback) {
	see, _ := ctx.Value(setbackKey{}).(func(Setback))
	return see
}

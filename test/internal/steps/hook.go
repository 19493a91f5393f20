package steps

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { Declare(tapFn{}) }

// Hook lets a DoFn, whose fields Beam serialises, call a closure of the test.
// It sees every attempt, committed or not, and is called from all slots at once.
type Hook int64

var (
	hooks    sync.Map
	lastHook atomic.Int64
)

// NewHook returns a hook that calls f until the test ends.
func NewHook(t *testing.T, f func(ctx context.Context, v any)) Hook {
	h := Hook(lastHook.Add(1))
	hooks.Store(h, f)
	t.Cleanup(func() { hooks.Delete(h) })
	return h
}

// Call calls the closure. The zero Hook does nothing.
func (h Hook) Call(ctx context.Context, v any) {
	if f, ok := hooks.Load(h); ok {
		f.(func(context.Context, any))(ctx, v)
	}
}

// Tap passes plain values on, and shows each to the hook first.
func Tap(s beam.Scope, col beam.PCollection, h Hook) beam.PCollection {
	return beam.ParDo(s, &tapFn{Hook: h}, col)
}

type tapFn struct{ Hook Hook }

func (f *tapFn) ProcessElement(ctx context.Context, v beam.T) beam.T {
	f.Hook.Call(ctx, v)
	return v
}

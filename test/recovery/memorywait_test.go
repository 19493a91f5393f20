package recovery

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(emitLarge{}) }

// emitLarge emits an element of which the least budget holds only one.
type emitLarge struct{ Before, After steps.Hook }

func (f *emitLarge) ProcessElement(ctx context.Context, _ kafkaio.Record, emit func([]byte)) {
	f.Before.Call(ctx, nil)
	emit(make([]byte, 3<<20))
	f.After.Call(ctx, nil)
}

func TestCallsThatWaitForEachOtherGoOnBeyondTheMemoryBudget(t *testing.T) {
	for name, c := range map[string]struct {
		stops  bool
		reason string
	}{"after a while": {false, "waited too long"}, "at a stop": {true, "is stopping"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const slots = 2
			j := harness.NewJob(t, slots)
			var log harness.LogBuffer
			j.Opts.MemoryBudget, j.Opts.Logger = 256<<20, slog.New(slog.NewTextHandler(&log, nil))
			in := j.CreateTopic("in", slots)
			for p := range slots {
				in.WriteText(p, "go")
			}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var begun, emitted atomic.Int32
			both := make(chan struct{})
			before := j.Hook(func(context.Context, any) {
				if begun.Add(1) == slots && c.stops {
					stop()
				}
			})
			after := j.Hook(func(ctx context.Context, _ any) {
				if emitted.Add(1) == slots {
					close(both)
				}
				select {
				case <-both:
				case <-ctx.Done():
				}
			})
			large := beam.ParDo(j.S, &emitLarge{before, after}, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd()))
			j.Tap(beam.Reshuffle(j.S, large), func(context.Context, any) {})

			if _, err := j.StartCopy(ctx)(); c.stops && !errors.Is(err, runner.ErrStopped) || !c.stops && err != nil {
				t.Fatal(err)
			}
			if emitted.Load() != slots || strings.Count(log.String(), c.reason) != 1 {
				t.Errorf("%d calls have emitted, want %d and one warning with %q: %s", emitted.Load(), slots, c.reason, &log)
			}
		})
	}
}

package sim_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// randomWatcher is a harness that watches some bundles, as after a death. It convicts or skips a few calls,
// and notes all that it hears among parcelCalls.
type randomWatcher struct {
	bundle.Harness
	rand *rand.Rand
}

func (w *randomWatcher) Open(stage *plan.Stage) (bundle.Processor, error) {
	p, err := w.Harness.Open(stage)
	if err != nil {
		return nil, err
	}
	return watchedProcessor{p, p.(bundle.Teller), p.(bundle.Overlapper), w}, nil
}

type watchedProcessor struct {
	bundle.Processor
	bundle.Teller
	bundle.Overlapper
	watcher *randomWatcher
}

func (p watchedProcessor) Process(ctx context.Context, b *bundle.Bundle) (bundle.Result, error) {
	if p.watcher.rand.IntN(3) > 0 {
		b.Watcher, b.Trail = p.watcher, new(wire.Trail)
	}
	return p.Processor.Process(ctx, b)
}

func (w *randomWatcher) Excuse(bundle.Whole) (end func() error, _ error) {
	if w.rand.IntN(4) == 0 {
		end = func() error { return nil }
	}
	return end, nil
}

func (w *randomWatcher) Enter(c *bundle.Call) (bundle.Verdict, error) {
	parcelCalls = append(parcelCalls, fmt.Sprint("enter ", c.Step, c.Index, c.Number, c.Nth))
	if n := w.rand.IntN(40); c.Composer && n < 2 {
		return []bundle.Verdict{bundle.Convict, bundle.Skip}[n], nil
	}
	return bundle.Run, nil
}

func (*randomWatcher) Leave(c *bundle.Call) error {
	parcelCalls = append(parcelCalls, "leave "+c.Step)
	return nil
}

func (*randomWatcher) Linger(<-chan struct{}) {}
func (*randomWatcher) Awaits(uint64) bool     { return false }

package engine

import (
	"context"
	"errors"

	"github.com/weirstream/weir/internal/bundle"
	"github.com/weirstream/weir/internal/element"
	"github.com/weirstream/weir/internal/window"
)

// compactAt is the number of accumulators at which a group's are merged into
// one. Without that, a running total would grow with every epoch, for ever.
const compactAt = 32

// compact has the SDK merge the accumulators of a lifted combiner's group.
func (op *grouping) compact(g *group) (err error) {
	if op.merger == nil {
		if op.merger, err = op.slot.Harness.Open(op.spec.Merge); err != nil {
			return err
		}
	}
	if err := op.encodePane(g, g.time, window.NoFiring); err != nil {
		return err
	}
	var merged bag
	result, err := op.merger.Process(op.slot.ctx, &bundle.Bundle{
		Data: op.out, Count: 1, State: storedValues{op.slot},
		Output: func(_ int, elem []byte) error {
			var e element.Windowed
			_, accumulator, err := splitKey(op.Inputs[0], elem, &e)
			merged.add(op.slot, accumulator, 1)
			return err
		},
	})
	op.slot.countAll(result.Metrics)
	g.values.discard(op.slot)
	g.values = merged
	return err
}

func (op *grouping) close(ctx context.Context) error {
	if op.merger == nil {
		return nil
	}
	return op.merger.Close(ctx)
}

// storedValues is the bundle.State of a stage without side inputs.
type storedValues struct{ slot *Slot }

func (v storedValues) Iterable(token []byte) (bundle.Pages, error) {
	values, err := parseBag(token)
	return values.pages(v.slot), err
}

func (storedValues) Side(string, []byte, []byte) (bundle.Pages, error) {
	return nil, errors.New("the step has no side inputs")
}

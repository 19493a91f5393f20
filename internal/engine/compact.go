package engine

import (
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
)

// compactAt is the number of accumulators at which a group's are merged into
// one. Without that, a running total would grow with every epoch, for ever.
const compactAt = 32

// compact has the SDK merge the accumulators of a lifted combiner's group.
func (op *grouping) compact(g *group) error {
	if err := op.encodePane(g, g.time, window.NoFiring); err != nil {
		return err
	}
	var merged bag
	err := op.compactor.run(op.out, func(elem []byte) error {
		var e element.Windowed
		_, accumulator, err := splitKey(op.Inputs[0], elem, &e)
		merged.add(op.slot, accumulator, 1)
		return err
	})
	g.values.discard(op.slot)
	g.values = merged
	return err
}

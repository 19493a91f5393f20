package engine

import (
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// compactAt is the number of accumulators at which a group's are merged into
// one. Without that, a running total would grow with every epoch, for ever.
const compactAt = 32

// compact has the SDK merge the accumulators of a lifted combiner's group.
func (op *grouping) compact(g *group) error {
	if err := op.encodePane(g, g.Time, window.NoFiring); err != nil {
		return err
	}
	var merged wire.Bag
	err := op.compactor.run(op.out, func(elem []byte) error {
		var e element.Windowed
		_, accumulator, err := splitKey(op.Inputs[0], elem, &e)
		op.slot.bags.Add(&merged, accumulator, 1)
		return err
	})
	op.slot.bags.Discard(&g.Values)
	g.Values = merged
	return err
}

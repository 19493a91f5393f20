package engine

import (
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// flatten forwards every element of every input. Its watermark is the minimum over its
// inputs, once all of them have reported. Only resumed elements may hold it, and then it is stored.
type flatten struct {
	*node
	// heldAt is watermark.NoHold unless it waits for resumed elements.
	heldAt window.Time
}

func newFlatten(n *node) (*flatten, error) {
	op := &flatten{n, watermark.NoHold}
	if !n.Rejoins() {
		return op, nil
	}
	stored := n.slot.State.Get(n.progressKey())
	if stored == nil {
		return op, nil
	}
	marks, err := wire.ParseMarks(stored)
	for _, mark := range marks {
		op.heldAt = mark.Time
	}
	return op, err
}

func (op *flatten) receive(_ int, elem []byte) error { return op.emit(0, elem) }

func (op *flatten) advance(watermark.Mark) (window.Time, error) { return op.hold(), nil }

func (op *flatten) hold() window.Time {
	switch waits, held := op.awaitsResumed(), op.heldAt != watermark.NoHold; {
	case waits && !held:
		op.heldAt = op.tracker.Out().Time
		op.slot.State.Put(op.progressKey(), wire.Marks{{Time: op.heldAt}}.Append(nil))
	case !waits && held:
		op.heldAt = watermark.NoHold
		op.slot.State.Delete(op.progressKey())
	}
	return op.heldAt
}

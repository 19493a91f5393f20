package engine

import (
	"bytes"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// truncateAll has the DoFn cut short each restriction that it has not yet cut short, whenever that is due.
// A second time would not do: a DoFn may grant itself some more work each time, and so never end.
func (op *splittable) truncateAll() error {
	s := op.slot
	return s.sweep(&op.untruncated, window.MaxTime-1, func(e state.Entry) (bool, error) {
		key, work, err := op.read(e)
		if err != nil || key.Truncated {
			return true, err
		}
		if op.tired() {
			return false, nil
		}
		s.State.Delete(e.Key)
		op.holds.Release(work.Hold, key.ID)
		return true, op.truncate(work)
	})
}

// truncate queues what the DoFn leaves of a restriction, which may be nothing.
func (op *splittable) truncate(work wire.Restriction) (err error) {
	var left [][]byte
	b := &bundle.Bundle{Data: work.Element, Count: 1, State: op.stage, Output: func(_ int, elem []byte) error {
		left = append(left, bytes.Clone(elem))
		return nil
	}}
	if op.sides != nil {
		b.SideVersion = op.sides.version
	}
	op.spent += op.slot.pace.time(func() { err = op.truncation.process(b) })
	op.done += sizeOf(work.Element)
	for _, elem := range left {
		op.done -= sizeOf(elem)
		op.enqueue(op.slot.now, wire.Restriction{Hold: work.Hold, Element: elem}, true)
	}
	return err
}

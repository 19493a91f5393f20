package engine

import (
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// impulse emits its element in one slot. Every replica then finishes.
type impulse struct{ *node }

func (*impulse) receive(int, []byte) error { return errNoInput }

func (op *impulse) advance(watermark.Mark) (window.Time, error) {
	// The final watermark is committed with the element, so it doubles as the record of having fired.
	if op.tracker.Out().Finished() || !op.isHome() {
		return watermark.NoHold, nil
	}
	if op.awaitsTable() {
		return window.MinTime, nil
	}
	header := op.Outputs[0].Windows.AppendHeader(nil, window.MinTime, window.Global, window.NoFiring)
	return watermark.NoHold, op.emit(0, append(header, 0))
}

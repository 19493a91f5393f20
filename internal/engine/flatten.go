package engine

import (
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// flatten forwards every element of every input. Its watermark is its tracker's
// alone: the minimum over its inputs, once all of them have reported.
type flatten struct{ *node }

func (op flatten) receive(_ int, elem []byte) error { return op.emit(0, elem) }

func (flatten) advance(watermark.Mark) (window.Time, error) { return watermark.NoHold, nil }

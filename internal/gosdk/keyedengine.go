package gosdk

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// keyedEngine is the dofn.Engine of the bundle in progress. Its step has keys that are bytes, in the global window.
type keyedEngine struct {
	processor  *processor
	key, value []byte
}

func (e *keyedEngine) bundle() *bundle.Bundle { return e.processor.current.bundle }

func (e *keyedEngine) Watermark() beam.EventTime { return beam.EventTime(e.bundle().InputWatermark) }
func (e *keyedEngine) Now() beam.EventTime       { return beam.EventTime(e.bundle().Now) }
func (e *keyedEngine) TableLoaded() bool         { return e.bundle().TableLoaded }
func (e *keyedEngine) Early() bool               { return e.bundle().Early }
func (e *keyedEngine) Draining() bool            { return e.bundle().Draining }

// encode returns bytes that are valid until its next call.
func (e *keyedEngine) encode(key []byte) []byte {
	e.key = wire.AppendBytes(e.key[:0], key)
	return e.key
}

func (e *keyedEngine) MoveAlarm(key []byte, from, to beam.EventTime) {
	e.bundle().MoveAlarm(bundle.AlarmMove{Key: e.encode(key), From: window.Time(from), To: window.Time(to)})
}

func (e *keyedEngine) Head(key []byte) ([]byte, error) {
	stored, err := e.bundle().Cells.Value(bundle.Cell{ID: wire.TreeHead, Key: e.encode(key)})
	if err != nil {
		return nil, e.processor.current.fail(err)
	} else if len(stored) == 0 {
		return nil, nil
	}
	head, _, err := element.CutPrefixed(stored)
	return head, err
}

func (e *keyedEngine) SetHead(key, head []byte) error {
	if head != nil {
		e.value = wire.AppendBytes(e.value, head)
	}
	err := e.bundle().Cells.SetValue(bundle.Cell{ID: wire.TreeHead, Key: e.encode(key)}, e.value)
	if e.value = reuse(e.value); err != nil {
		return e.processor.current.fail(err)
	}
	return nil
}

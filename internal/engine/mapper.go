package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// mapper asks the SDK which window of a side input a main window reads.
type mapper struct {
	fn    inlineStage
	known map[window.Window]window.Window
}

const mostMappings = 4096

func newMapper(spec plan.View, from *node) *mapper {
	if spec.Mapper == nil {
		return nil
	}
	return &mapper{fn: inlineStage{slot: from.slot, stage: spec.Mapper}, known: map[window.Window]window.Window{}}
}

// learn must come before any question about the readiness of main, which is the one window of elem.
func (op *sideInputs) learn(main window.Window, elem []byte) error {
	for _, v := range op.views {
		if v.mapper == nil {
			continue
		}
		if _, ok := v.mapper.known[main]; !ok {
			if err := op.askMapping(v, main, elem); err != nil {
				return err
			}
		}
	}
	return nil
}

func (op *sideInputs) askMapping(v *view, main window.Window, elem []byte) error {
	var e element.Windowed
	if err := op.Inputs[0].Windows.Parse(elem, &e); err != nil || len(e.Windows) != 1 {
		return wire.Damaged("waiting elements", element.ErrMalformed)
	}
	answer, err := v.mapper.fn.ask(op.Inputs[0].Windows.AppendAny(nil, e.Window(0)))
	if err != nil {
		return err
	}
	side, err := v.from.Outputs[0].Windows.ParseWindow(answer)
	if err != nil {
		return err
	}
	if side.End <= v.expiredEnd && main.End > v.expiredEnd {
		return fmt.Errorf("in %v it reads %v of its side input, which has been deleted; a side input in fixed or sliding windows cannot be mapped to an earlier window", main, side)
	}
	if len(v.mapper.known) >= mostMappings {
		clear(v.mapper.known)
	}
	v.mapper.known[main] = side
	return nil
}

func (op *sideInputs) close(ctx context.Context) (err error) {
	for _, v := range op.views {
		if v.mapper != nil {
			err = errors.Join(err, v.mapper.fn.close(ctx))
		}
	}
	return err
}

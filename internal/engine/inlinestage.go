package engine

import (
	"bytes"
	"context"
	"errors"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// inlineStage is a stage that an operator runs for itself, on one element at a time,
// when it needs a function that only the SDK has.
type inlineStage struct {
	slot      *Slot
	stage     *plan.Stage
	processor bundle.Processor // nil until the first run
}

func (e *inlineStage) run(elem []byte, output func(elem []byte) error) error {
	return e.process(&bundle.Bundle{
		Data: elem, Count: 1, State: storedValues{e.slot.bags},
		Output: func(_ int, elem []byte) error { return output(elem) },
	})
}

func (e *inlineStage) process(b *bundle.Bundle) (err error) {
	if e.processor == nil {
		if e.processor, err = e.slot.cfg.Harness.Open(e.stage); err != nil {
			return err
		}
	}
	result, err := e.processor.Process(e.slot.ctx, b)
	e.slot.countAll(result.Metrics)
	return err
}

// ask runs one of Beam's transforms on windows, which take and give a value behind a nonce. One question needs none.
func (e *inlineStage) ask(question []byte) (answer []byte, err error) {
	const emptyNonce = 0
	header := element.GlobalWindows.AppendHeader(nil, window.MinTime, window.Global, window.NoFiring)
	answers := 0
	err = e.run(append(append(header, emptyNonce), question...), func(elem []byte) error {
		var parsed element.Windowed
		if err := element.GlobalWindows.Parse(elem, &parsed); err != nil {
			return err
		}
		answer, answers = bytes.Clone(bytes.TrimPrefix(parsed.Body, []byte{emptyNonce})), answers+1
		return nil
	})
	if err == nil && answers != 1 {
		err = errors.New("its window function did not give one answer")
	}
	return answer, err
}

func (e *inlineStage) close(ctx context.Context) error {
	if e.processor == nil {
		return nil
	}
	return e.processor.Close(ctx)
}

// storedValues is the bundle.State of a stage without side inputs.
type storedValues struct{ bags *stored.Bags }

var errNoSides = errors.New("the step has no side inputs")

func (v storedValues) Iterable(token []byte) (bundle.Pages, error) {
	values, err := wire.ParseBag(token)
	return v.bags.Pages(&values), err
}

func (storedValues) Side(string, []byte, []byte) (bundle.Pages, error) { return nil, errNoSides }
func (storedValues) SideKeys(string, []byte) (bundle.Pages, error)     { return nil, errNoSides }

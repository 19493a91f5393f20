package engine

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// bundleBytes ends a bundle of large elements before it has Config.BundleSize of them.
const bundleBytes = 256 << 10

// stage runs fused user code on bundles of its input.
type stage struct {
	*node
	spec      *plan.Stage
	processor bundle.Processor
	sides     *sideInputs

	pending []byte
	count   int
	// undrained is the input that the processor's combiners may still hold, in bytes, plus one for each bundle.
	// They are drained when it reaches drainAt.
	undrained, drainAt int
}

func newStage(n *node, spec *plan.Stage) (operator, error) {
	processor, err := n.slot.cfg.Harness.Open(spec)
	if err != nil {
		return nil, err
	}
	op := &stage{node: n, spec: spec, processor: processor}
	if spec.Sides != nil {
		op.sides = n.upstream[0].node.operator.(*sideInputs)
		op.sides.reader = n
	}
	switch {
	case spec.Splittable:
		return newSplittable(op), nil
	case spec.Keyed != nil:
		return newStateful(op), nil
	}
	return op, nil
}

func (op *stage) receive(_ int, elem []byte) error {
	if op.buffer(elem) {
		return op.flush()
	}
	return nil
}

// buffer adds an element to the next bundle, and reports whether that is full.
func (op *stage) buffer(elem []byte) (full bool) {
	op.pending = append(op.pending, elem...)
	op.count++
	return op.count >= op.slot.cfg.BundleSize || len(op.pending) >= bundleBytes
}

// takeBundle returns the buffered elements, which are valid until the next is buffered.
func (op *stage) takeBundle() *bundle.Bundle {
	b := &bundle.Bundle{Data: op.pending, Count: op.count}
	op.pending, op.count = op.pending[:0], 0
	if cap(op.pending) > 4*bundleBytes {
		op.pending = nil
	}
	return b
}

func (op *stage) advance(watermark.Mark) (window.Time, error) { return watermark.NoHold, op.flush() }

func (op *stage) flush() error {
	if op.count == 0 {
		return nil
	}
	if _, err := op.process(op.takeBundle()); err != nil {
		return err
	}
	return op.drainIfDue()
}

// process runs a bundle. Its outputs go downstream as they come, where they may fill and run other bundles.
func (op *stage) process(b *bundle.Bundle) (bundle.Result, error) {
	b.Output, b.State = op.output, op
	if op.sides != nil {
		b.SideVersion = op.sides.version
	}
	result, err := op.processor.Process(op.slot.ctx, b)
	op.slot.countAll(result.Metrics)
	for id, count := range result.Elements {
		op.slot.elements[id] += count
	}
	if result.Finalize != nil {
		op.slot.finalizers = append(op.slot.finalizers, finalizer{op.Step, result.Finalize})
	}
	op.slot.dirty = true
	op.undrained += 1 + len(b.Data)
	return result, err
}

// drainIfDue must follow a bundle.
func (op *stage) drainIfDue() error {
	if op.undrained < op.drainAt {
		return nil
	}
	return op.drain()
}

// drain sends the accumulators of lifted combiners to their shuffles. Those tell
// their watermarks only when the epoch is cut, so it is early enough to do so then.
func (op *stage) drain() error {
	if op.undrained == 0 {
		return nil
	}
	before, budget := op.slot.sent, float64(op.slot.cfg.Budget)
	err := op.processor.Drain(op.slot.ctx, op.output)
	// Accumulators may be far larger than their input, and must fit the epoch too.
	growth := float64(op.slot.sent-before) / float64(op.undrained)
	op.undrained, op.drainAt = 0, int(budget/max(2*growth, 1))
	return err
}

func (op *stage) output(i int, elem []byte) error {
	if len(elem) > element.MaxSize {
		return &stepError{op.Outputs[i].Step, element.TooLarge("an output element", len(elem))}
	}
	return op.emit(i, elem)
}

// Iterable implements bundle.State.
func (op *stage) Iterable(token []byte) (bundle.Pages, error) {
	return storedValues{op.slot.bags}.Iterable(token)
}

func (op *stage) view(id string) (*view, error) {
	if op.sides != nil {
		for _, v := range op.sides.views {
			if v.spec.ID == id {
				return v, nil
			}
		}
	}
	return nil, fmt.Errorf("the step has no side input %q", id)
}

// Side implements bundle.State.
func (op *stage) Side(id string, window, key []byte) (bundle.Pages, error) {
	v, err := op.view(id)
	if err != nil {
		return nil, err
	}
	return v.read(window, key)
}

// SideKeys implements bundle.State.
func (op *stage) SideKeys(id string, window []byte) (bundle.Pages, error) {
	v, err := op.view(id)
	if err != nil {
		return nil, err
	}
	return v.readKeys(window)
}

func (op *stage) close(ctx context.Context) error { return op.processor.Close(ctx) }

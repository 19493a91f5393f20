package sdk

import (
	"bytes"
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

// precombineGroups is the most accumulators that a bundle keeps before it emits them.
const precombineGroups = 1 << 16

// precombine replaces the SDK's lifted combiner, which cannot tell how many
// elements an accumulator stands for, and so how many are lost if it is late.
// This one puts that number, less one, in the accumulator's pane index.
//
// The SDK's unit still sets the CombineFn up and tears it down.
type precombine struct {
	*exec.LiftedCombine
	combiner combiner
	keyCoder exec.ElementEncoder
	ctx      context.Context

	index  map[groupKey]int32
	groups []group
	keyBuf bytes.Buffer
	keyed  exec.FullValue
	// inUserCode stays set if the CombineFn fails or panics.
	inUserCode bool
}

// groupKey is comparable whatever the user's key is.
type groupKey struct {
	text   string
	number int64
	window typex.Window
}

type group struct {
	key, accumulator typex.T
	window           typex.Window
	time             typex.EventTime
	elements         int64
}

func newPrecombine(lifted *exec.LiftedCombine) *precombine {
	return &precombine{
		LiftedCombine: lifted, combiner: newCombiner(lifted.Fn, lifted.UsesKey),
		keyCoder: exec.MakeElementEncoder(lifted.KeyCoder), index: map[groupKey]int32{},
	}
}

func (p *precombine) StartBundle(ctx context.Context, id string, data exec.DataContext) error {
	p.ctx = metrics.SetPTransformID(ctx, p.PID)
	return p.Out.StartBundle(p.ctx, id, data)
}

func (p *precombine) identify(key typex.T) (groupKey, error) {
	switch k := key.(type) {
	case string:
		return groupKey{text: k}, nil
	case int, int32, int64:
		return groupKey{number: reflect.ValueOf(k).Int()}, nil
	}
	p.keyBuf.Reset()
	p.keyed.Elm = key
	err := p.keyCoder.Encode(&p.keyed, &p.keyBuf)
	return groupKey{text: p.keyBuf.String()}, err
}

func (p *precombine) ProcessElement(_ context.Context, e *exec.FullValue, _ ...exec.ReStream) error {
	p.inUserCode = true
	id, err := p.identify(e.Elm)
	if err != nil {
		return err
	}
	for _, id.window = range e.Windows {
		i, ok := p.index[id]
		if !ok {
			i = int32(len(p.groups))
			p.index[id], p.groups = i, append(p.groups, group{key: e.Elm, window: id.window})
		}
		g := &p.groups[i]
		if g.accumulator, err = p.combiner.add(p.ctx, g.accumulator, !ok, e.Elm, e.Elm2); err != nil {
			return err
		}
		g.time = e.Timestamp
		g.elements++
	}
	p.inUserCode = false
	if len(p.groups) >= precombineGroups {
		return p.emit()
	}
	return nil
}

func (p *precombine) emit() error {
	out := &exec.FullValue{Windows: make([]typex.Window, 1)}
	for _, g := range p.groups {
		out.Elm, out.Elm2, out.Timestamp, out.Windows[0] = g.key, g.accumulator, g.time, g.window
		out.Pane = typex.PaneInfo{Timing: typex.PaneOnTime, Index: g.elements - 1, NonSpeculativeIndex: g.elements - 1}
		if err := p.Out.ProcessElement(p.ctx, out); err != nil {
			return err
		}
	}
	clear(p.groups)
	clear(p.index)
	p.groups = p.groups[:0]
	return nil
}

func (p *precombine) FinishBundle(context.Context) error {
	if err := p.emit(); err != nil {
		return err
	}
	return p.Out.FinishBundle(p.ctx)
}

// failedPrecombine returns the step of a CombineFn that did not return well. The SDK would blame the step before it.
func (p *processor) failedPrecombine() string {
	for _, c := range p.precombines {
		if c.inUserCode {
			return c.PID
		}
	}
	return ""
}

package gosdk

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/engine/bundle"
)

// valueState is the state.Provider of a doFn. It serves values, and so combining
// state, straight from the bundle's cells. For the other kinds it makes the SDK's
// provider, which costs ten maps for each element.
type valueState struct {
	processor *processor
	unit      *exec.ParDo
	keyCodec  codec
	codecs    map[string]codec
	combiners state.Provider // of any element

	ctx     context.Context
	key     typex.T
	window  typex.Window
	encoded bool // whether cell has the key
	cell    bundle.Cell
	inCell  typex.Window
	sdk     state.Provider // nil until this element needs it
	buf     []byte
	input   *coder.Coder
}

// newValueState returns nil if the SDK no longer keeps the state's coders where it did.
func newValueState(p *processor, unit *exec.ParDo) *valueState {
	input, coders, ok := stateCodersOf(unit)
	if !ok || !coder.IsKV(coder.SkipW(input)) {
		return nil
	}
	s := &valueState{processor: p, unit: unit, input: input, keyCodec: newCodec(coder.SkipW(input).Components[0]), codecs: map[string]codec{}}
	for id, c := range coders {
		if c != nil {
			s.codecs[id] = newCodec(coder.SkipW(c))
		}
	}
	return s
}

// enter moves on to the state of another element.
func (s *valueState) enter(ctx context.Context, key typex.T, w typex.Window) {
	s.ctx, s.key, s.window, s.encoded, s.sdk = ctx, key, w, false, nil
}

func (s *valueState) cellOf(id string) (_ bundle.Cell, err error) {
	if !s.encoded {
		if s.cell.Key, err = s.keyCodec.append(reuse(s.cell.Key), s.key); err == nil && s.window != s.inCell {
			s.cell.Window, err = exec.EncodeWindow(exec.MakeWindowEncoder(s.input.Window), s.window)
			s.inCell = s.window
		}
		s.encoded = err == nil
	}
	s.cell.ID = id
	return s.cell, err
}

func (s *valueState) ReadValueState(id string) (any, []state.Transaction, error) {
	cell, err := s.cellOf(id)
	if err != nil {
		return nil, nil, err
	}
	r := s.processor.current
	stored, err := r.bundle.Cells.Value(cell)
	if err != nil {
		return nil, nil, r.fail(err)
	} else if len(stored) == 0 {
		return nil, nil, nil
	}
	v, _, err := s.codecs[id].read(stored)
	return v, nil, err
}

func (s *valueState) WriteValueState(t state.Transaction) (err error) {
	if s.buf, err = s.codecs[t.Key].append(reuse(s.buf), t.Val); err != nil {
		return err
	}
	return s.set(t.Key, s.buf)
}

func (s *valueState) ClearValueState(t state.Transaction) error { return s.set(t.Key, nil) }

func (s *valueState) set(id string, value []byte) error {
	cell, err := s.cellOf(id)
	if err != nil {
		return err
	}
	if err := s.processor.current.bundle.Cells.SetValue(cell, value); err != nil {
		return s.processor.current.fail(err)
	}
	return nil
}

func (s *valueState) other() state.Provider {
	if s.sdk == nil {
		provider, err := s.unit.UState.NewStateProvider(s.ctx, s.processor.current.states, s.window, &exec.MainInput{Key: exec.FullValue{Elm: s.key}})
		if err != nil {
			panic(err) // The key has come from this coder. The SDK reports a panic as the step's failure.
		}
		s.sdk = &provider
	}
	return s.sdk
}

func (s *valueState) combineFns() state.Provider {
	if s.combiners == nil {
		s.combiners = s.other()
	}
	return s.combiners
}

func (s *valueState) CreateAccumulatorFn(id string) reflectx.Func {
	return s.combineFns().CreateAccumulatorFn(id)
}
func (s *valueState) AddInputFn(id string) reflectx.Func { return s.combineFns().AddInputFn(id) }
func (s *valueState) MergeAccumulatorsFn(id string) reflectx.Func {
	return s.combineFns().MergeAccumulatorsFn(id)
}
func (s *valueState) ExtractOutputFn(id string) reflectx.Func {
	return s.combineFns().ExtractOutputFn(id)
}

func (s *valueState) WriteBagState(t state.Transaction) error { return s.other().WriteBagState(t) }
func (s *valueState) ClearBagState(t state.Transaction) error { return s.other().ClearBagState(t) }
func (s *valueState) WriteMapState(t state.Transaction) error { return s.other().WriteMapState(t) }
func (s *valueState) ClearMapStateKey(t state.Transaction) error {
	return s.other().ClearMapStateKey(t)
}
func (s *valueState) ClearMapState(t state.Transaction) error { return s.other().ClearMapState(t) }
func (s *valueState) WriteOrderedListState(t state.Transaction) error {
	return s.other().WriteOrderedListState(t)
}
func (s *valueState) ClearOrderedListState(t state.Transaction) error {
	return s.other().ClearOrderedListState(t)
}

func (s *valueState) ReadBagState(id string) ([]any, []state.Transaction, error) {
	return s.other().ReadBagState(id)
}

func (s *valueState) ReadMapStateKeys(id string) ([]any, []state.Transaction, error) {
	return s.other().ReadMapStateKeys(id)
}

func (s *valueState) ReadOrderedListState(id string) ([]any, []state.Transaction, error) {
	return s.other().ReadOrderedListState(id)
}

func (s *valueState) ReadMapStateValue(id string, key any) (any, []state.Transaction, error) {
	return s.other().ReadMapStateValue(id, key)
}

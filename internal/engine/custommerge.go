package engine

import (
	"slices"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// customMerging merges windows by a function that only the SDK has. Nothing is known
// of which windows it may join, so it is shown all that a key has whenever one is new.
type customMerging struct {
	fn       inlineStage
	state    *state.View
	operator uint32
	windows  element.WindowCoder
}

// merge is one answer of the function: these windows become that one.
type merge struct {
	from []element.Window
	into element.Window
}

func (m *customMerging) keyOf(key []byte) []byte {
	return wire.SessionsKey{Operator: m.operator, Key: wire.UserKey{Bytes: key}}.Append(nil)
}

func (m *customMerging) load(key []byte) (wire.MergingWindows, error) {
	return wire.ParseMergingWindows(m.state.Get(m.keyOf(key)), m.windows)
}

func (m *customMerging) store(key []byte, list wire.MergingWindows) {
	if len(list) == 0 {
		m.state.Delete(m.keyOf(key))
	} else {
		m.state.Put(m.keyOf(key), list.Append(nil, m.windows))
	}
}

func (m *customMerging) forget(key []byte, w window.Window) error {
	list, err := m.load(key)
	if err == nil {
		m.store(key, slices.DeleteFunc(list, is(w)))
	}
	return err
}

func is(w window.Window) func(element.Window) bool {
	return func(other element.Window) bool { return other.Window == w }
}

func (m *customMerging) merges(list wire.MergingWindows) ([]merge, error) {
	answer, err := m.fn.ask(list.Append(element.AppendCount(nil, int64(len(list))), m.windows))
	if err != nil {
		return nil, err
	}
	// The answer is the windows that stay, and then the pairs of a result and its parts.
	halves := m.fn.stage.Outputs[0].Coder.Parts[1].Parts
	one, pair := halves[0].Parts[0], halves[1].Parts[0]
	if _, answer, err = halves[0].Split(answer); err != nil {
		return nil, err
	}
	pairs, _, err := pair.Items(answer)
	if err != nil {
		return nil, err
	}
	merges := make([]merge, len(pairs))
	for i, rest := range pairs {
		if merges[i].into, rest, err = m.windows.CutAny(rest); err != nil {
			return nil, err
		}
		parts, _, err := one.Items(rest)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if w, _, err := m.windows.CutAny(part); err == nil && slices.ContainsFunc(list, is(w.Window)) {
				merges[i].from = append(merges[i].from, w)
			}
		}
	}
	return merges, nil
}

// mergeAsTold returns the group that an element in w belongs to. As with
// sessions, a window whose trigger has finished merges no more, and drops the element.
func (op *grouping) mergeAsTold(key []byte, w element.Window) (*group, error) {
	list, err := op.custom.load(key)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(list, is(w.Window)) {
		return op.groupIn(key, w)
	}
	list = append(list, w)
	merges, err := op.custom.merges(list)
	if err != nil {
		return nil, err
	}
	target := w
	for _, m := range merges {
		var older []window.Window
		for _, part := range m.from {
			if part.Window != w.Window {
				older = append(older, part.Window)
			}
		}
		hasNew := len(older) < len(m.from)
		parts, finished, err := op.openParts(key, older)
		switch {
		case err != nil:
			return nil, err
		case finished != nil && hasNew:
			target, list = element.Window{Window: finished.window, Custom: finished.Custom}, slices.DeleteFunc(list, is(w.Window))
			continue
		case finished != nil || len(m.from) == 0:
			continue
		case hasNew:
			target = m.into
		}
		g, err := op.groupIn(key, m.into)
		if err != nil {
			return nil, err
		}
		op.absorb(g, parts)
		op.holdPane(g)
		for _, gone := range append(m.from, m.into) {
			list = slices.DeleteFunc(list, is(gone.Window))
		}
		list = append(list, m.into)
	}
	op.custom.store(key, list)
	return op.groupIn(key, target)
}

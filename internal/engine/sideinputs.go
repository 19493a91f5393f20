package engine

import (
	"cmp"
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// sideInputs stands before a stage. It stores the stage's side inputs, and keeps
// main input in state until every side window that it will read is ready.
type sideInputs struct {
	*node
	grouped bool
	views   []*view
	reader  *node // the stage
	// version counts the elements that the views have received.
	version uint64
	// mapped is set if the SDK maps some view's windows.
	mapped bool

	prefix []byte
	holds  holds
	// firstWaiting is never after the first stored window that has elements waiting.
	firstWaiting window.Window
	// due is set if some waiting elements may be ready, although the first are not.
	due bool
	// unordered is set if windows can become ready out of order.
	unordered bool
	open      map[window.Window]*batch
	order     []window.Window
	openBytes int

	late   dropCounter
	parsed element.Windowed
	one    []byte
}

// batch is waiting elements of one window, each after its length.
type batch struct {
	earliest window.Time
	elements []byte
}

var noneWaiting = window.Window{End: never}

func newSideInputs(n *node, spec *plan.SideInputs) *sideInputs {
	op := &sideInputs{
		node: n, grouped: spec.Grouped, prefix: wire.SpaceWaiting.Prefix(n.ID), holds: newHolds(n),
		firstWaiting: window.Window{End: window.MinTime}, open: map[window.Window]*batch{},
	}
	for i, v := range spec.Views {
		op.views = append(op.views, newView(v, n.upstream[i+1].node))
		op.mapped = op.mapped || v.Mapper != nil
		op.unordered = op.unordered || v.Triggered || op.mapped
	}
	// A side input holds the watermark back only through the elements that wait for it.
	n.upstream = n.upstream[:1]
	return op
}

func (op *sideInputs) ready(main window.Window) bool {
	for _, v := range op.views {
		if !v.ready(main) {
			return false
		}
	}
	return true
}

func (op *sideInputs) receive(i int, elem []byte) error {
	if i > 0 {
		op.version++
		return op.views[i-1].receive(elem, &op.late)
	}
	return eachWindow(op.Inputs[0].Windows, elem, &op.parsed, &op.one, op.admit)
}

func (op *sideInputs) admit(w window.Window, elem []byte) error {
	if err := op.learn(w, elem); err != nil {
		return err
	}
	for _, v := range op.views {
		if v.expired(w) {
			op.late.drop(w, 1)
			return nil
		}
	}
	// No element overtakes one that has waited.
	if op.ready(w) {
		if op.firstWaiting.End > w.End {
			return op.emit(0, elem)
		}
		op.due = true
	}
	if op.grouped {
		var err error
		if elem, err = op.rewriteGroup(elem, op.copyValues); err != nil {
			return err
		}
	}

	b := op.open[w]
	if b == nil {
		b = &batch{earliest: window.MaxTime}
		op.open[w], op.order = b, append(op.order, w)
	}
	b.earliest, b.elements = min(b.earliest, op.parsed.Time), wire.AppendBytes(b.elements, elem)
	if w.End < op.firstWaiting.End {
		op.firstWaiting = w
	}
	if op.openBytes += len(elem); op.openBytes >= chunkSize {
		op.storeBatches()
	}
	return nil
}

// rewriteGroup replaces the stored values that a group refers to, if it refers to any.
func (op *sideInputs) rewriteGroup(elem []byte, replace func(bag) (bag, error)) ([]byte, error) {
	var e element.Windowed
	_, iterable, err := splitKey(op.Inputs[0], elem, &e)
	token, stored := element.Token(iterable)
	if err != nil || !stored {
		return elem, err
	}
	values, err := parseBag(token)
	if err == nil {
		values, err = replace(values)
	}
	head := len(elem) - len(iterable)
	return element.AppendToken(elem[:head:head], values.appendTo(nil)), err
}

// copyValues gives a waiting group values of its own, since the GroupByKey is about to delete its.
func (op *sideInputs) copyValues(values bag) (bag, error) {
	own := bag{count: values.count}
	err := values.each(op.slot, func(page []byte) { own.add(op.slot, page, 0) })
	return own, err
}

func (op *sideInputs) dropValues(values bag) (bag, error) {
	own := values
	own.discard(op.slot)
	return values, nil
}

func (op *sideInputs) storeBatches() {
	for _, w := range op.order {
		b, id := op.open[w], op.slot.newID()
		key := binary.BigEndian.AppendUint64(wire.AppendWindow(op.prefix, w), id)
		op.slot.State.Insert(key, append(wire.AppendTime(nil, b.earliest), b.elements...))
		op.holds.add(b.earliest, id)
	}
	clear(op.open)
	op.order, op.openBytes = op.order[:0], 0
}

func (op *sideInputs) advance(watermark.Mark) (hold window.Time, err error) {
	op.late.publish(op.node)
	op.storeBatches()
	for _, v := range op.views {
		v.bags.save()
		op.due, v.changed = op.due || v.changed, false
		if mark := v.from.tracker.Out().Time; op.mapped && mark != v.seen {
			op.due, v.seen = true, mark
		}
		if err := v.expire(op.Inputs[0].Windowing, op.reader.tracker.Out().Time); err != nil {
			return 0, err
		}
	}
	if op.firstWaiting != noneWaiting && (op.due || op.firstWaiting.End == window.MinTime || !op.mapped && op.ready(op.firstWaiting)) {
		err = op.release()
	}
	return op.holds.earliest(), err
}

// release passes on what is ready. A later main window never reads an earlier
// side window, so unless they are unordered the ready windows are the first ones.
func (op *sideInputs) release() (err error) {
	from := wire.AppendTime(op.prefix, op.firstWaiting.End)
	op.firstWaiting, op.due = noneWaiting, false
	enough, released := op.slot.allowance(), 0
	for from != nil && err == nil {
		start := from
		from = nil
		op.slot.State.Each(start, wire.After(op.prefix), func(e state.Entry) bool {
			key := wire.NewReader(e.Key[wire.PrefixSize:])
			w, id := key.Window(), key.Uint64()
			value := wire.NewReader(e.Value)
			hold := value.Time()
			first := value
			if err = op.learn(w, first.Bytes()); err != nil {
				return false
			}
			ready := op.ready(w)
			if ready && !enough() && released <= 2*op.slot.Budget {
				op.holds.release(hold, id)
				op.slot.State.Delete(e.Key)
				released += len(e.Value)
				err = op.emitAll(&value)
				return err == nil
			}
			if op.firstWaiting == noneWaiting {
				op.firstWaiting = w
			}
			if ready {
				op.due, op.slot.again = true, true
			} else if op.unordered {
				from = wire.After(wire.AppendWindow(op.prefix, w))
			}
			return false
		})
	}
	return err
}

func (op *sideInputs) emitAll(elements *wire.Reader) (err error) {
	for elements.More() && err == nil {
		elem := elements.Bytes()
		if err := cmp.Or(elements.Err(), op.Inputs[0].Windows.ParseWhole(elem, op.Inputs[0].Coder, &op.parsed)); err != nil {
			return damaged("waiting elements", err)
		}
		if op.grouped {
			if elem, err = op.rewriteGroup(elem, op.dropValues); err != nil {
				return err
			}
		}
		err = op.emit(0, elem)
	}
	return err
}

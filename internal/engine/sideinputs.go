package engine

import (
	"cmp"

	"github.com/weirstream/weir/internal/engine/stored"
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

	waiting wire.Timeline
	holds   stored.Holds
	// firstWaiting is never after the first stored window that has elements waiting.
	firstWaiting window.Window
	// due is set if some waiting elements may be ready, although the first are not.
	due bool
	// unordered is set if windows can become ready out of order.
	unordered bool
	open      map[window.Window]*wire.Waiting
	order     []window.Window
	openBytes int

	// tags is nil unless the main input is on its way from a grouping to another step's side input.
	tags *waitingTags

	late   dropCounter
	parsed element.Windowed
	one    []byte
}

var noneWaiting = window.Window{End: stored.Never}

func newSideInputs(n *node, spec *plan.SideInputs) *sideInputs {
	op := &sideInputs{
		node: n, grouped: spec.Grouped, waiting: wire.SpaceWaiting.Timeline(n.ID), holds: stored.NewHolds(n.slot.State, n.ID),
		firstWaiting: window.Window{End: window.MinTime}, open: map[window.Window]*wire.Waiting{},
	}
	for i, v := range spec.Views {
		op.views = append(op.views, newView(v, n.upstream[i+1].node))
		if v.Update == plan.ReplaceByGroup {
			tagBroadcast(n.upstream[i+1].node)
		}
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
		op.slot.dirty = true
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

	if op.tags != nil {
		if err := op.tags.parked.Park(elem, op.tags.tag); err != nil {
			return err
		}
	}

	b := op.open[w]
	if b == nil {
		b = &wire.Waiting{Earliest: window.MaxTime}
		op.open[w], op.order = b, append(op.order, w)
	}
	b.Earliest = min(b.Earliest, op.parsed.Time)
	b.Add(elem)
	if w.End < op.firstWaiting.End {
		op.firstWaiting = w
	}
	op.openBytes += len(elem)
	if op.openBytes >= stored.ChunkSize {
		op.storeBatches()
	}
	return nil
}

// rewriteGroup replaces the stored values that a group refers to, if it refers to any.
func (op *sideInputs) rewriteGroup(elem []byte, replace func(wire.Bag) (wire.Bag, error)) ([]byte, error) {
	var e element.Windowed
	_, iterable, err := splitKey(op.Inputs[0], elem, &e)
	token, isToken := element.Token(iterable)
	if err != nil || !isToken {
		return elem, err
	}
	values, err := wire.ParseBag(token)
	if err == nil {
		values, err = replace(values)
	}
	head := len(elem) - len(iterable)
	return element.AppendToken(elem[:head:head], values.Append(nil)), err
}

// copyValues gives a waiting group values of its own, since the GroupByKey is about to delete its.
func (op *sideInputs) copyValues(values wire.Bag) (wire.Bag, error) {
	own := wire.Bag{Count: values.Count}
	err := op.slot.bags.Each(&values, func(page []byte) { op.slot.bags.Add(&own, page, 0) })
	return own, err
}

func (op *sideInputs) dropValues(values wire.Bag) (wire.Bag, error) {
	own := values
	op.slot.bags.Discard(&own)
	return values, nil
}

func (op *sideInputs) storeBatches() {
	for _, w := range op.order {
		b, key := op.open[w], wire.WaitingKey{Operator: op.ID, Window: w, ID: op.slot.ids.Next()}
		op.slot.State.Insert(key.Append(nil), b.Append(nil))
		op.holds.Add(b.Earliest, key.ID)
	}
	clear(op.open)
	op.order, op.openBytes = op.order[:0], 0
}

func (op *sideInputs) advance(watermark.Mark) (hold window.Time, err error) {
	op.late.publish(op.node)
	op.storeBatches()
	for _, v := range op.views {
		v.bags.Save()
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
	return op.holds.Earliest(), err
}

// drain has the views store what they have put off.
func (op *sideInputs) drain() error {
	for _, v := range op.views {
		if err := v.removeReplaced(); err != nil {
			return err
		}
	}
	return nil
}

// release passes on what is ready. A later main window never reads an earlier
// side window, so unless they are unordered the ready windows are the first ones.
func (op *sideInputs) release() (err error) {
	from, end := op.waiting.From(op.firstWaiting.End)
	op.firstWaiting, op.due = noneWaiting, false
	enough, released := op.slot.allowance(), 0
	for from != nil && err == nil {
		start := from
		from = nil
		op.slot.State.Each(start, end, func(e state.Entry) bool {
			var key wire.WaitingKey
			var batch wire.Waiting
			if key, batch, err = op.readBatch(e); err != nil {
				return false
			}
			w := key.Window
			ready := op.ready(w)
			if ready && !enough() && released <= 2*op.slot.cfg.Budget {
				op.holds.Release(batch.Earliest, key.ID)
				op.slot.State.Delete(e.Key)
				released += len(e.Value)
				err = op.emitAll(batch)
				return err == nil
			}
			if op.firstWaiting == noneWaiting {
				op.firstWaiting = w
			}
			if ready {
				op.due, op.slot.again = true, true
			} else if op.unordered {
				_, from = op.waiting.Window(w)
			}
			return false
		})
	}
	return err
}

// readBatch takes a stored batch apart, and learns which side windows its elements read.
func (op *sideInputs) readBatch(e state.Entry) (wire.WaitingKey, wire.Waiting, error) {
	key, keyErr := wire.ParseWaitingKey(e.Key)
	batch, batchErr := wire.ParseWaiting(e.Value)
	first, _, firstErr := batch.Cut()
	if err := cmp.Or(keyErr, batchErr, firstErr); err != nil {
		return key, batch, err
	}
	return key, batch, op.learn(key.Window, first)
}

func (op *sideInputs) emitAll(batch wire.Waiting) (err error) {
	for !batch.Empty() && err == nil {
		var elem []byte
		if elem, batch, err = batch.Cut(); err != nil {
			return err
		}
		if err := op.Inputs[0].Windows.ParseWhole(elem, op.Inputs[0].Coder, &op.parsed); err != nil {
			return wire.Damaged("waiting elements", err)
		}
		if op.tags != nil {
			if op.tags.tag, err = op.tags.parked.Claim(elem); err != nil {
				return err
			}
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

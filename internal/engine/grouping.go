package engine

import (
	"github.com/weirstream/weir/internal/element"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/watermark"
	"github.com/weirstream/weir/internal/window"
	"github.com/weirstream/weir/internal/wire"
)

// grouping is GroupByKey. Its groups are stored in the order of their windows'
// ends, so it needs no timers: the groups that are due are the first ones.
type grouping struct {
	*node
	spec   *plan.GroupByKey
	prefix []byte
	groups openBags
	// nextEnd is never after the end of the first stored window.
	nextEnd window.Time
	resume  []byte // the key at which an interrupted firing goes on
	late    lateCounter

	parsed   element.Windowed
	key, out []byte
}

// noEnd stands for the end of the first window when none is stored. The time before it is watermark.NoHold.
const noEnd = watermark.NoHold + 1

func newGrouping(n *node, spec *plan.GroupByKey) *grouping {
	return &grouping{node: n, spec: spec, prefix: wire.SpaceGroup.Prefix(n.ID), groups: newOpenBags(n.slot), nextEnd: window.MinTime}
}

func (op *grouping) receive(_ int, elem []byte) error {
	key, value, err := splitKey(op.Inputs[0], elem, &op.parsed)
	if err != nil {
		return err
	}
	for _, w := range op.parsed.Windows {
		if op.in() > op.Inputs[0].Windowing.Expiry(w) {
			op.late.drop(w, op.weight())
			continue
		}
		op.key = wire.AppendUserKey(wire.AppendWindow(append(op.key[:0], op.prefix...), w), key)
		if err := op.groups.add(op.key, key, value); err != nil {
			return err
		}
		op.nextEnd = min(op.nextEnd, w.End)
	}
	return nil
}

// weight is the number of the user's elements that the one just parsed stands for.
func (op *grouping) weight() int64 {
	if op.spec.Lifted {
		return op.parsed.Pane.Index + 1
	}
	return 1
}

func (op *grouping) advance(in watermark.Mark) (hold window.Time, err error) {
	op.late.publish(op.node)
	if op.nextEnd <= in.Time {
		err = op.fireDue(in.Time)
	}
	return op.nextEnd - 1, err
}

func (op *grouping) fireDue(in window.Time) (err error) {
	op.groups.save()
	from := op.resume
	if from == nil {
		from = wire.AppendTime(op.prefix, op.nextEnd)
	}
	op.nextEnd, op.resume = noEnd, nil
	enough := op.slot.allowance()
	op.slot.State.Each(from, wire.After(op.prefix), func(e state.Entry) bool {
		r := wire.NewReader(e.Key[wire.PrefixSize:])
		w := r.Window()
		switch {
		case w.End > in:
			op.nextEnd = w.End
			return false
		case enough():
			op.nextEnd, op.resume, op.slot.again = w.End, e.Key, true
			return false
		}
		key, _ := r.UserKey()
		err = op.fire(w, key, e)
		return err == nil
	})
	return err
}

func (op *grouping) fire(w window.Window, key []byte, e state.Entry) error {
	g, err := parseKeyedBag(e.Value)
	if err != nil {
		return err
	}
	if g.longKey != nil {
		key = g.longKey
	}
	pane := window.Pane{Timing: window.OnTime, First: true, Last: true}
	op.out = append(op.Outputs[0].Windows.AppendHeader(op.out[:0], w.Last(), w, pane), key...)
	if op.out, err = op.appendValues(op.out, &g.bag); err != nil {
		return err
	}
	g.discard(op.slot)
	op.slot.State.Delete(e.Key)
	return op.emit(0, op.out)
}

// appendValues appends a small group's values, and for a large one a token with which the SDK streams them.
func (op *grouping) appendValues(dst []byte, values *bag) ([]byte, error) {
	switch {
	case values.size > chunkSize && !op.spec.Inline:
		return element.AppendToken(dst, values.appendTo(nil)), nil
	case values.size > element.MaxSize:
		return nil, tooLarge("a group that is shuffled again", int(values.size))
	}
	dst = element.AppendCount(dst, values.count)
	err := values.each(op.slot, func(page []byte) { dst = append(dst, page...) })
	return dst, err
}

func (op *grouping) save() { op.groups.save() }

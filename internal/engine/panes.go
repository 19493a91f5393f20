package engine

import (
	"errors"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// stamp takes an element's time into that of the group's next pane.
func (op *grouping) stamp(g *group, at window.Time) {
	switch rule := op.strategy.Stamp; {
	case rule == window.EndOfWindow:
	case g.pending == 0 || rule == window.Earliest && at < g.time || rule == window.Latest && at > g.time:
		g.time = min(at, g.window.Last())
	}
}

// holdPane keeps the watermark from passing a pane that is on time. Up to the
// window's end the sweep does that by itself, if the pane is stamped with the end.
func (op *grouping) holdPane(g *group) {
	hold := watermark.NoHold
	if g.onTime && (g.ended || g.time != g.window.Last()) {
		hold = g.time
	}
	// An earlier hold will do, and saves moving it for every later element.
	if hold < g.hold || hold == watermark.NoHold {
		op.setHold(g, hold)
	}
}

func (op *grouping) setHold(g *group, hold window.Time) {
	if g.hold != watermark.NoHold {
		op.holds.release(g.hold, g.holdID)
	}
	if g.hold = hold; hold != watermark.NoHold {
		g.holdID = op.slot.newID()
		op.holds.add(hold, g.holdID)
	}
}

func (op *grouping) setAlarm(g *group, at window.Time) {
	key := func() []byte {
		return append(wire.AppendTime(op.alarms.prefix, g.alarm), g.stateKey[wire.PrefixSize:]...)
	}
	if at == g.alarm {
		return
	}
	if g.alarm != window.MaxTime {
		op.slot.State.Delete(key())
	}
	if g.alarm = at; at != window.MaxTime {
		op.slot.State.Insert(key(), nil)
		op.alarms.note(at)
	}
}

// ring evaluates the trigger of a group whose processing time has come.
func (op *grouping) ring(key wire.Reader, _ state.Entry) (bool, error) {
	key.Time()
	stateKey := append(op.prefix[:wire.PrefixSize:wire.PrefixSize], key.Rest()...)
	g, err := op.visit(wire.NewReader(stateKey[wire.PrefixSize:]), state.Entry{Key: stateKey, Value: op.slot.State.Get(stateKey)})
	if err == nil {
		err = op.judge(g)
		op.store(g)
	}
	return true, err
}

func (op *grouping) judgeAll() (err error) {
	for _, g := range op.unjudged {
		if g.unjudged = false; !g.gone && !g.closed() && err == nil {
			err = op.judge(g)
		}
	}
	clear(op.unjudged)
	op.unjudged = op.unjudged[:0]
	return err
}

// fires moves the trigger on if it is ready, and reports whether it was.
func (op *grouping) fires(g *group) bool {
	t, moment := &op.strategy.Trigger, window.Moment{Now: op.slot.now, Ended: g.ended}
	ready := !g.closed() && t.Ready(g.trigger, moment)
	if ready {
		t.Fire(g.trigger, moment)
	}
	alarm := window.MaxTime
	if !g.closed() {
		alarm = t.Alarm(g.trigger, moment.Now)
	}
	op.setAlarm(g, alarm)
	return ready
}

func (op *grouping) judge(g *group) error {
	if op.fires(g) && (g.pending > 0 || g.closed() && op.strategy.EmitsEmptyLast) {
		return op.emitPane(g, g.closed())
	}
	return nil
}

// end tells a group that the watermark has passed its window's end.
func (op *grouping) end(g *group, expiring bool) error {
	if g.ended = true; g.closed() {
		return nil
	}
	fired := op.fires(g)
	last := expiring || g.closed()
	if !fired || g.pending == 0 && !op.strategy.EmitsEmptyOnTime && (!last || !op.strategy.EmitsEmptyLast) {
		if !expiring {
			op.holdPane(g)
		}
		return nil
	}
	g.onTime = true
	return op.emitPane(g, last)
}

func (op *grouping) expire(g *group) (err error) {
	if !g.ended {
		err = op.end(g, true)
	}
	if err == nil && !g.closed() && (g.pending > 0 || op.strategy.EmitsEmptyLast) {
		err = op.emitPane(g, true)
	}
	g.values.discard(op.slot)
	op.remove(g)
	if op.sessions != nil {
		err = errors.Join(err, op.sessions.forget(g.key, g.window))
	} else if op.custom != nil {
		err = errors.Join(err, op.custom.forget(g.key, g.window))
	}
	return err
}

func (op *grouping) emitPane(g *group, last bool) error {
	pane := window.Pane{Timing: window.Late, First: g.panes == 0, Last: last, Index: g.panes, NonSpeculativeIndex: g.settled}
	switch {
	case !g.ended:
		pane.Timing, pane.NonSpeculativeIndex = window.Early, -1
	case g.onTime && g.settled == 0:
		pane.Timing = window.OnTime
	}
	at := g.time
	if g.onTime || !g.ended { // A pane that is not late must not be behind the watermark.
		at = min(max(at, op.tracker.Out().Time), g.window.Last())
	}
	if err := op.encodePane(g, at, pane); err != nil {
		return err
	}

	if g.panes++; g.ended {
		g.settled++
	}
	g.pending, g.onTime, g.time = 0, false, g.window.Last()
	g.trigger[0].Finished = last
	op.setHold(g, watermark.NoHold)
	if last || !op.strategy.Accumulates {
		g.values.discard(op.slot)
	}
	return op.emit(0, op.out)
}

// paneCoder is the coder of what a GroupByKey makes of elements with the coder in.
func paneCoder(spec *plan.GroupByKey, in *element.Coder) *element.Coder {
	if spec.Whole {
		return &element.Coder{Shape: element.Iterable, Parts: []*element.Coder{in}}
	}
	return &element.Coder{Shape: element.Pair, Parts: []*element.Coder{in.Parts[0], {Shape: element.Iterable, Parts: in.Parts[1:]}}}
}

// encodePane makes op.out an element with the group's key and values.
func (op *grouping) encodePane(g *group, at window.Time, pane window.Pane) (err error) {
	header := op.Outputs[0].Windows.AppendAnyHeader(op.out[:0], at, element.Window{Window: g.window, Custom: g.custom}, pane)
	if op.out, err = op.appendValues(append(header, g.key...), &g.values); err != nil {
		return err
	}
	if err := op.coder.Check(op.out[len(header):]); err != nil {
		return damaged("values", err)
	}
	return nil
}

// appendValues appends a small group's values, and for a large one a token with which the SDK streams them.
func (op *grouping) appendValues(dst []byte, values *bag) ([]byte, error) {
	switch {
	case values.size > chunkSize && !op.spec.Inline:
		return element.AppendToken(dst, values.appendTo(nil)), nil
	case values.size > element.MaxSize:
		return nil, tooLarge("a pane that is sent to other slots", int(values.size))
	}
	dst = element.AppendCount(dst, values.count)
	err := values.each(op.slot, func(page []byte) { dst = append(dst, page...) })
	return dst, err
}

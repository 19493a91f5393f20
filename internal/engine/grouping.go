package engine

import (
	"bytes"
	"context"
	"errors"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// grouping is GroupByKey. Its groups are stored in the order of their windows'
// ends, so it needs no event-time timers: the groups that are due are the first ones.
type grouping struct {
	*node
	spec     *plan.GroupByKey
	strategy window.Strategy
	coder    *element.Coder // of a pane
	// eager is set if the trigger counts elements. Any other is evaluated once for all that have arrived.
	eager       bool
	triggerSize int
	prefix      []byte

	// Groups in use stay decoded, so that an element costs one append.
	open      map[string]*group
	order     []*group
	openBytes int
	unjudged  []*group
	compactor inlineStage
	// At most one of these is set, if windows merge.
	sessions *sessions
	custom   *customMerging

	ending, expiring, alarms sweep
	holds                    holds
	late, closed             dropCounter

	parsed   element.Windowed
	key, out []byte
}

func newGrouping(n *node, spec *plan.GroupByKey) *grouping {
	strategy, prefix := n.Inputs[0].Windowing, wire.SpaceGroup.Prefix(n.ID)
	op := &grouping{
		node: n, spec: spec, strategy: strategy, eager: strategy.Trigger.Counts(), triggerSize: strategy.Trigger.Size(),
		coder: paneCoder(spec, n.Inputs[0].Coder), prefix: prefix, open: map[string]*group{}, holds: newHolds(n), closed: dropCounter{closed: true},
		ending: newSweep(n.slot, prefix), expiring: newSweep(n.slot, prefix), alarms: newSweep(n.slot, wire.SpaceTimer.Prefix(n.ID)),
	}
	op.compactor = inlineStage{slot: n.slot, stage: spec.Merge}
	if strategy.Fn.Kind == window.SessionWindows {
		op.sessions = newSessions(n)
	} else if spec.MergeWindows != nil {
		op.custom = &customMerging{inlineStage{slot: n.slot, stage: spec.MergeWindows}, n.Inputs[0].Windows, wire.SpaceSessions.Prefix(n.ID)}
	}
	return op
}

func (op *grouping) receive(_ int, elem []byte) (err error) {
	var key, value []byte
	if op.spec.Whole {
		err = op.Inputs[0].Windows.Parse(elem, &op.parsed)
		value = op.parsed.Body
	} else {
		key, value, err = splitKey(op.Inputs[0], elem, &op.parsed)
	}
	for i := 0; i < len(op.parsed.Windows) && err == nil; i++ {
		err = op.add(key, value, op.parsed.Window(i))
	}
	if op.slot.dirty = true; op.openBytes > openLimit && err == nil {
		err = op.judgeAll()
		op.save()
	}
	return err
}

func (op *grouping) add(key, value []byte, in element.Window) (err error) {
	w, weight := in.Window, int64(1)
	if op.spec.Weighted {
		weight += op.parsed.Pane.Index
	}
	if op.in() > op.strategy.Expiry(w) {
		op.late.drop(w, weight)
		return nil
	}
	var g *group
	switch {
	case op.sessions != nil:
		g, err = op.mergeInto(key, w)
	case op.custom != nil:
		g, err = op.mergeAsTold(key, in)
	default:
		g, err = op.groupIn(key, in)
	}
	// The sweep may not have reached a window that has ended. Its on-time pane comes first.
	if err == nil && !g.ended && op.in() >= g.window.End {
		err = op.end(g, false)
	}
	if err != nil {
		return err
	}
	if g.closed() {
		op.closed.drop(w, weight)
		return nil
	}

	op.openBytes -= len(g.values.tail)
	g.values.add(op.slot, value, 1)
	if op.spec.Merge != nil && g.values.count >= compactAt {
		if err := op.compact(g); err != nil {
			return err
		}
	}
	op.openBytes += len(g.values.tail)
	op.stamp(g, op.parsed.Time)
	g.pending++
	g.onTime = g.onTime || !g.ended
	op.holdPane(g)

	switch t := &op.strategy.Trigger; {
	case t.Kind == window.Default && !g.ended:
	case op.eager:
		t.Add(g.trigger, op.slot.now)
		return op.judge(g)
	default:
		if t.Add(g.trigger, op.slot.now); !g.unjudged {
			g.unjudged, op.unjudged = true, append(op.unjudged, g)
		}
	}
	return nil
}

func (op *grouping) newGroup(stateKey, key []byte, w window.Window) *group {
	return &group{
		stateKey: string(stateKey), key: key, window: w, time: w.Last(),
		trigger: make([]window.TriggerState, op.triggerSize), hold: watermark.NoHold, alarm: window.MaxTime,
	}
}

// groupOf opens the group of a key and a window, which may be new.
func (op *grouping) groupOf(key []byte, w window.Window) (*group, error) {
	op.key = wire.AppendUserKey(wire.AppendWindow(append(op.key[:0], op.prefix...), w), key)
	if g, ok := op.open[string(op.key)]; ok {
		return g, nil
	}
	g := op.newGroup(op.key, bytes.Clone(key), w)
	op.open[g.stateKey], op.order = g, append(op.order, g)
	op.openBytes += len(op.key) + len(key) + 256
	if stored := op.slot.State.Peek(op.key); stored != nil {
		return g, g.decode(stored)
	}
	g.ended = op.in() >= w.End
	op.strategy.Trigger.Start(g.trigger, g.ended)
	if op.expiring.note(w.End); !g.ended {
		op.ending.note(w.End)
	}
	return g, nil
}

// groupIn is groupOf for a window of any type.
func (op *grouping) groupIn(key []byte, w element.Window) (*group, error) {
	g, err := op.groupOf(key, w.Window)
	switch {
	case err != nil || w.Custom == nil:
	case g.custom == nil:
		g.custom = bytes.Clone(w.Custom)
	case !bytes.Equal(g.custom, w.Custom):
		err = errors.New("two custom windows have the same end and the same digest")
	}
	return g, err
}

// visit decodes a stored group for a sweep, which has closed all open ones.
func (op *grouping) visit(key wire.Reader, e state.Entry) (*group, error) {
	w := key.Window()
	userKey, _ := key.UserKey()
	if key.Err() != nil {
		return nil, damaged("key", key.Err())
	}
	g := op.newGroup(e.Key, userKey, w)
	return g, g.decode(e.Value)
}

func (op *grouping) store(g *group) {
	if op.key = append(op.key[:0], g.stateKey...); g.stored {
		op.slot.State.Put(op.key, g.encode(op.slot))
	} else {
		op.slot.State.Insert(op.key, g.encode(op.slot))
	}
}

// remove deletes a group, but not its values.
func (op *grouping) remove(g *group) {
	op.setHold(g, watermark.NoHold)
	op.setAlarm(g, window.MaxTime)
	if g.gone = true; g.stored {
		op.slot.State.Delete([]byte(g.stateKey))
	}
	delete(op.open, g.stateKey)
}

func (op *grouping) save() {
	for _, g := range op.order {
		if !g.gone {
			op.store(g)
		}
	}
	clear(op.open)
	clear(op.order)
	op.order, op.openBytes = op.order[:0], 0
	if op.sessions != nil {
		op.sessions.save()
	}
}

func (op *grouping) advance(in watermark.Mark) (window.Time, error) {
	op.late.publish(op.node)
	op.closed.publish(op.node)
	if err := op.judgeAll(); err != nil {
		return 0, err
	}
	if op.strategy.Lateness == 0 {
		op.ending.next = never // Windows end as they expire.
	}
	expired := expiredEnd(op.strategy, in.Time)
	if op.alarms.next <= op.slot.now || op.ending.next <= in.Time || op.expiring.next <= expired {
		if err := op.sweep(in.Time, expired); err != nil {
			return 0, err
		}
	}
	hold := min(op.holds.earliest(), op.ending.next-1)
	if op.expiring.next != never {
		hold = min(hold, op.strategy.Expiry(window.Window{End: op.expiring.next}))
	}
	return hold, nil
}

func (op *grouping) sweep(ended, expired window.Time) error {
	op.save()
	if err := op.alarms.run(op.slot.now, op.ring); err != nil {
		return err
	}
	err := op.expiring.run(expired, func(key wire.Reader, e state.Entry) (bool, error) {
		g, err := op.visit(key, e)
		if err == nil {
			err = op.expire(g)
		}
		return true, err
	})
	if err != nil {
		return err
	}
	return op.ending.run(ended, func(key wire.Reader, e state.Entry) (bool, error) {
		g, err := op.visit(key, e)
		if err == nil && !g.ended {
			err = op.end(g, false)
			op.store(g)
		}
		return true, err
	})
}

func (op *grouping) wakeAt() window.Time { return op.alarms.next }

func (op *grouping) close(ctx context.Context) error {
	err := op.compactor.close(ctx)
	if op.custom != nil {
		err = errors.Join(err, op.custom.close(ctx))
	}
	return err
}

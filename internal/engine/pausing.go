package engine

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// pausing is a stage whose first step pauses in an outage. The elements that it has set aside
// wait in state, and hold its watermark. Input that it does not admit goes to its backlog.
//
// It goes by the wall clock, even under a TestStream, since the dependency does.
type pausing struct {
	*stage
	outage outage

	// cause is the last transient error, and loggedAt when the log last said that the step is paused.
	cause    string
	loggedAt window.Time

	parsed element.Windowed
	one    []byte
}

// remindEvery is how often the log says that a step is still paused, unless its probes are further apart.
const remindEvery = 30 * time.Second

func newPausing(s *stage) *pausing {
	op := &pausing{stage: s, outage: newOutage(s.spec.Outage), loggedAt: window.MinTime}
	s.runElements, s.pausing = op.runFresh, op
	s.slot.stall.stages = append(s.slot.stall.stages, op)
	return op
}

func (op *pausing) receive(_ int, elem []byte) error {
	return op.eachCall(elem, func(one []byte) error { return op.stage.receive(0, one) })
}

// eachCall takes an element apart if the step is called for each of its windows. It
// could otherwise be set aside in one window after it has had its effect in another.
func (op *pausing) eachCall(elem []byte, visit func([]byte) error) error {
	if !op.spec.Outage.PerWindow {
		return visit(elem)
	}
	return eachWindow(op.Inputs[0].Windows, elem, &op.parsed, &op.one, func(_ window.Window, one []byte) error { return visit(one) })
}

// runFresh runs a bundle of the stage's input. An element that it sets aside counts as done.
func (op *pausing) runFresh(b *bundle.Bundle) (left int, err error) {
	if op.outage.paused {
		first, err := op.firstElements(b, 1)
		if err != nil {
			return 0, err
		}
		left, b.Data, b.Count, b.Try.Once = b.Count-1, first[0], 1, true
	}
	result, err := op.call(b)
	if err != nil {
		return 0, err
	}
	if result.Tried.Succeeded > 0 {
		op.tell(func(now window.Time) { op.outage.succeeded(fresh, now) })
	}
	return left + result.Left, op.setAside(b, result.Tried)
}

// setAside keeps the fresh elements that a bundle has handed back.
func (op *pausing) setAside(b *bundle.Bundle, tried bundle.Tried) error {
	if len(tried.SetAside) == 0 {
		return nil
	}
	elems, err := op.firstElements(b, tried.SetAside[len(tried.SetAside)-1].Index+1)
	if err != nil {
		return err
	}
	kept := make([]wire.Aside, len(tried.SetAside))
	for i, e := range tried.SetAside {
		// The input's watermark is heard only after the input has run, so it still covers the element.
		kept[i] = wire.Aside{Run: op.slot.bags.Keep(elems[e.Index]), Attempts: e.Attempts, Hold: op.in()}
	}
	op.tell(func(now window.Time) { op.outage.addTogether(kept, tried, now) })
	return nil
}

func (op *pausing) firstElements(b *bundle.Bundle, count int) (elems [][]byte, err error) {
	var e element.Windowed
	elems = make([][]byte, count)
	for i, rest := 0, b.Data; i < count && err == nil; i++ {
		elems[i], rest, err = op.Inputs[0].Windows.Cut(rest, op.Inputs[0].Coder, &e)
	}
	return elems, err
}

func (op *pausing) call(b *bundle.Bundle) (bundle.Result, error) {
	op.outage.start(op.slot.wall)
	result, err := op.process(b)
	if err != nil {
		return result, err
	}
	if aside := result.Tried.SetAside; len(aside) > 0 {
		op.cause = aside[len(aside)-1].Cause
	}
	return result, op.drainIfDue()
}

// retry tries the elements that are due. It follows the fresh input, which slow failures would otherwise
// starve, and makes one attempt even if that input has used the stage's share, so that it is not starved in turn.
func (op *pausing) retry() error {
	op.outage.start(op.slot.wall)
	if op.slot.stall.blocked() || slices.ContainsFunc(op.slot.sources, (*Source).awaitsTable) {
		op.outage.starve(op.slot.wall)
	}
	enough := op.slot.budget()
	for first := true; !op.feedsABacklog() && !op.slot.pace.hurried && !op.slot.pace.Stopping() && (first || !op.tired() && !enough()); first = false {
		index, try, ok := op.outage.next(op.slot.wall, op.behind())
		if !ok {
			break
		}
		if err := op.retryTogether(op.outage.dueWith(index, try, op.overlap.width, op.slot.wall), try); err != nil {
			return err
		}
	}
	return nil
}

// retryTogether tries the elements at these indexes of outage.aside in one bundle, or as many as fit.
func (op *pausing) retryTogether(indexes []int, try bundle.Try) error {
	b := &bundle.Bundle{Try: try}
	if op.overlaps() { // They may yet be called one by one, for a watcher.
		b.Overdue = op.deadline(&op.elements)
	}
	for ; b.Count < len(indexes) && len(b.Data) < op.mostBytes(); b.Count++ {
		elem, err := op.slot.bags.Kept(op.outage.aside[indexes[b.Count]].Run)
		if err != nil {
			return err
		}
		var e element.Windowed
		if err := op.Inputs[0].Windows.ParseWhole(elem, op.Inputs[0].Coder, &e); err != nil {
			return wire.Damaged("element that was set aside", err)
		}
		op.slot.State.Reserve(len(elem))
		b.Data = append(b.Data, elem...)
	}
	result, err := op.call(b)
	if err != nil {
		return err
	}
	op.tell(func(now window.Time) {
		for _, id := range op.outage.retried(indexes[:b.Count-result.Left], result.Tried, now) {
			op.slot.bags.Forget(id)
		}
	})
	return nil
}

// tell gives the policy the outcome of a call, and makes known what it decides.
func (op *pausing) tell(outcome func(now window.Time)) {
	o, now, log := &op.outage, op.slot.wall, op.slot.cfg.Log
	wasPaused := o.paused
	outcome(now)
	pausedFor := time.Duration(now-o.pausedAt) * time.Millisecond
	switch {
	case o.paused && !wasPaused:
		op.slot.count(metric.Pauses(op.Step), metric.Value{Sum: 1})
		log.Warn("a step is paused for an outage, and will go on when a probe succeeds", "step", op.Step, "set_aside", len(o.aside), "cause", op.cause)
		op.loggedAt = now
	case o.paused && now >= op.loggedAt.Add(window.Time(remindEvery.Milliseconds())):
		log.Warn("a step is still paused for an outage", "step", op.Step, "for", pausedFor, "set_aside", len(o.aside), "cause", op.cause)
		op.loggedAt = now
	case wasPaused && !o.paused:
		log.Warn("a step goes on after an outage", "step", op.Step, "paused_for", pausedFor, "set_aside", len(o.aside))
	}
}

func (op *pausing) advance(watermark.Mark) (window.Time, error) { return op.outage.hold(), nil }

func (op *pausing) describe(p *wire.Progress) {
	p.Outage, p.SetAside = op.outage.paused, len(op.outage.aside)
}

// hold is the time that the stage's watermark must not pass because of the elements that it has set aside.
func (op *stage) hold() window.Time {
	if op.pausing == nil {
		return watermark.NoHold
	}
	return op.pausing.outage.hold()
}

func (op *stage) hasSetAside() bool { return op.pausing != nil && len(op.pausing.outage.aside) > 0 }

package engine

import (
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// stateful is a stage that starts with a DoFn that has state or timers. Its input is shuffled by key.
type stateful struct {
	*stage
	strategy window.Strategy
	cells    *cells
	timers   *timers
	// The state of windows that end at or before expiredEnd is gone.
	expiredEnd window.Time
	late       dropCounter

	parsed element.Windowed
	one    []byte
}

func newStateful(s *stage) *stateful {
	op := &stateful{stage: s, strategy: s.Inputs[0].Windowing, cells: newCells(s), expiredEnd: window.MinTime}
	op.timers = newTimers(op)
	s.cells, s.setTimer = op.cells, op.timers.set
	s.prefetch = &op.cells.prefetch
	return op
}

func (op *stateful) receive(_ int, elem []byte) error {
	return eachWindow(op.Inputs[0].Windows, elem, &op.parsed, &op.one, func(w window.Window, one []byte) error {
		if op.in() > op.strategy.Expiry(w) {
			op.late.drop(w, 1)
			return nil
		}
		if !op.slot.State.Cached() {
			key, _, err := op.Inputs[0].Coder.Parts[0].Split(op.parsed.Body)
			if err != nil {
				return err
			}
			op.prefetch.want(key, w)
		}
		return op.stage.receive(0, one)
	})
}

func (op *stateful) advance(in watermark.Mark) (window.Time, error) {
	if err := op.flush(); err != nil {
		return 0, err
	}
	if err := op.timers.fire(in.Time); err != nil {
		return 0, err
	}
	op.late.publish(op.node)
	hold := op.timers.hold()

	// State goes once no element and no timer can come for its window. That of the global window ends with the job.
	if op.strategy.Fn.Kind == window.GlobalWindows {
		return hold, nil
	}
	op.expiredEnd = max(op.expiredEnd, expiredEnd(op.strategy, max(min(in.Time, hold), op.tracker.Out().Time)))
	if op.cells.expiring.next > op.expiredEnd {
		return hold, nil
	}
	op.cells.bags.save()
	return hold, op.cells.expiring.run(op.expiredEnd, func(_ wire.Reader, e state.Entry) (bool, error) {
		return true, deleteBag(op.slot, e)
	})
}

func (op *stateful) wakeAt() window.Time {
	if op.timers.paused() {
		return window.MaxTime
	}
	return op.timers.processing.next
}

func (op *stateful) save() { op.cells.bags.save() }

// eachWindow visits an element once for each of its windows, as an element of that window alone.
func eachWindow(coder element.WindowCoder, elem []byte, e *element.Windowed, scratch *[]byte, visit func(window.Window, []byte) error) error {
	err := coder.Parse(elem, e)
	for i := 0; i < len(e.Windows) && err == nil; i++ {
		if len(e.Windows) > 1 {
			*scratch = append(coder.AppendAnyHeader((*scratch)[:0], e.Time, e.Window(i), e.Pane), e.Body...)
			elem = *scratch
		}
		err = visit(e.Windows[i], elem)
	}
	return err
}

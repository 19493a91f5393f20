package engine

import (
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// stateful is a stage that starts with a DoFn that has state or timers. Its input is shuffled by key.
type stateful struct {
	*stage
	strategy window.Strategy
	cells    *stored.Cells
	timers   *stored.Timers
	early    earlyTimers
	due      timerBundle
	sorted   stored.Sorted
	// releasing is set during a bundle of sorted input.
	releasing bool
	// lookahead is how far into its queues the step reads for the next such bundle.
	lookahead int
	// The state of windows that end at or before expiredEnd is gone.
	expiredEnd window.Time
	late       dropCounter
	// loading is set for a lookup that an upgrade has added, until its table is loaded.
	loading bool

	parsed element.Windowed
	one    []byte
}

func newStateful(s *stage) *stateful {
	in, keyed := s.Inputs[0], s.spec.Keyed
	op := &stateful{
		stage: s, strategy: in.Windowing, expiredEnd: window.MinTime, due: timerBundle{keys: map[string]bool{}},
		cells:  stored.NewCells(s.slot.bags, stored.Step{Operator: s.ID, Windows: in.Windows, Single: keyed.Single, Blame: s.wrap}),
		timers: stored.NewTimers(s.slot.State, &s.slot.ids, s.ID, in.Windows, keyed.TimerKey, keyed.Families),
		sorted: stored.NewSorted(s.slot.State, &s.slot.ids, s.ID),
	}
	op.loading = keyed.Table != nil && s.slot.State.Get(s.operatorKey()) != nil
	s.slot.lead.kept = s.slot.lead.kept || keyed.SetsDelays
	s.runElements = op.runWithPrefetch
	return op
}

func (op *stateful) receive(_ int, elem []byte) error {
	return eachWindow(op.Inputs[0].Windows, elem, &op.parsed, &op.one, func(w window.Window, one []byte) error {
		if op.isLate(op.parsed.Time, w) && !op.loading {
			if op.spec.Keyed.Table == nil { // That is a row which comes after the stream has ended.
				op.late.drop(w, 1)
			}
			return nil
		}
		if op.spec.Keyed.Sorted {
			op.sorted.Add(min(op.parsed.Time, w.Last()), one)
			return nil
		}
		if !op.slot.State.Cached() {
			key, _, err := op.Inputs[0].Coder.Parts[0].Split(op.parsed.Body)
			if err != nil {
				return err
			}
			op.cells.Expect(key, w)
		}
		return op.stage.receive(0, one)
	})
}

func (op *stateful) runWithPrefetch(b *bundle.Bundle) (left int, err error) {
	op.cells.StartBundle()
	defer op.cells.FinishBundle()
	return op.run(b)
}

// run processes a bundle of elements or timers with the step's state, and sets the timers that it asks for.
func (op *stateful) run(b *bundle.Bundle) (left int, err error) {
	b.Cells, b.MoveAlarm, b.TableLoaded, b.Draining = op.cells, op.timers.MoveAlarm, !op.loading, op.slot.draining
	result, err := op.process(b)
	if err != nil {
		return 0, err
	}
	for _, change := range result.Timers {
		if err := op.setTimer(change); err != nil {
			return 0, op.wrap(err)
		}
	}
	return result.Left, op.drainIfDue()
}

func (op *stateful) advance(in watermark.Mark) (window.Time, error) {
	op.endLoading()
	if err := op.fireTimers(in.Time); err != nil {
		return 0, err
	}
	op.late.publish(op.node)
	hold := min(op.timers.Hold(), op.sorted.Hold())
	if op.spec.Keyed.Sorted { // An element within the allowed lateness must not give a late output.
		hold = min(hold, op.settled(in.Time))
	}

	// State goes once no element and no timer can come for its window. That of the global window ends with the job.
	if op.strategy.Fn.Kind == window.GlobalWindows {
		return hold, nil
	}
	op.expiredEnd = max(op.expiredEnd, expiredEnd(op.strategy, max(min(in.Time, hold), op.tracker.Out().Time)))
	if op.cells.Expiring.Next() > op.expiredEnd {
		return hold, nil
	}
	op.cells.Save()
	return hold, op.slot.expireBags(&op.cells.Expiring, op.expiredEnd)
}

func (op *stateful) wakeAt() window.Time {
	if op.timersPaused() {
		return window.MaxTime
	}
	return op.timers.Processing.Next()
}

func (op *stateful) save() { op.cells.Save() }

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

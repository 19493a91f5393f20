package migrate

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A slot admits work to a stage once its side inputs are ready, and does not look again. After a rescale
// every slot has the side inputs of one, the model, which may be behind the slot that admitted the work.

func (s *oldSlot) findQueued(e *entries) (err error) {
	for _, op := range s.byTarget {
		if _, isStage := op.to.Spec.(*plan.Stage); !isStage {
			continue
		}
		for _, queue := range []wire.Timeline{wire.SpaceWork.Timeline(op.id), wire.SpaceTimer.Timeline(op.id)} {
			err = errors.Join(err, e.Scan(queue.Start(), queue.End(), func(_, _ []byte) bool {
				s.queued = append(s.queued, op.to.Op)
				return false
			}))
		}
	}
	return err
}

// hasAdmitted reports whether the slot has work that a stage would run with no look at whether
// the given side input is ready: a backlog, a restriction or a timer.
func (s *oldSlot) hasAdmitted(broadcast *targetOp) bool {
	reads := func(stage *plan.Op) bool {
		gate := stage.Inputs[0].From
		_, gates := gate.Spec.(*plan.SideInputs)
		return gates && slices.ContainsFunc(gate.Inputs[1:], func(side *plan.Stream) bool { return side.From == broadcast.Op })
	}
	return slices.ContainsFunc(s.queued, reads) || slices.ContainsFunc(s.backlogs, func(b backlogFate) bool { return b.to != nil && reads(b.to.op) })
}

// checkAdmitted takes an element that the model has yet to read. Another slot's work must not need
// its window: that would run at once, though the side input is not ready for it in the model.
func (r *rewrite) checkAdmitted(e *edge, s *stream, elem []byte) error {
	if len(e.admitted) == 0 {
		return nil
	}
	if err := s.windows.Parse(elem, &s.parsed); err != nil {
		return err
	}
	for _, w := range s.parsed.Windows {
		readyHere, readyThere := e.first > w.Last(), e.view.Triggered || slices.Max(e.admitted) > w.Last()
		if old := r.from.byTarget[e.Name]; old != nil && e.view.Triggered {
			lo, hi := wire.SpaceSide.Timeline(old.id).Window(w)
			if err := r.in.Scan(lo, hi, func(_, _ []byte) bool { readyHere = true; return false }); err != nil {
				return err
			}
		}
		if readyThere && !readyHere {
			return refuse("the step %q was stopped with work still to do, while its side input was still arriving: "+
				"run the earlier pipeline until it has caught up", StepOf(e.Name))
		}
	}
	return nil
}

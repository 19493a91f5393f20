package migrate

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// writeProgress gives each operator in each slot its watermarks, and what else it remembers.
func (r *rewrite) writeProgress() error {
	for _, name := range slices.Sorted(maps.Keys(r.target.operators)) {
		op := r.target.operators[name]
		write := r.keepProgress
		if r.mixes {
			write = r.mixProgress
		}
		if err := write(op); err != nil {
			return err
		}
		if op.table != nil {
			r.markLoading(op)
		}
	}
	return nil
}

func (r *rewrite) putProgress(op *targetOp, slot int, marks, note []byte) {
	if marks != nil {
		r.put(slot, wire.ProgressKey{Operator: op.ID}.Append(nil), marks)
	}
	if note != nil {
		r.put(slot, wire.OperatorKey{Operator: op.ID}.Append(nil), note)
	}
}

func (r *rewrite) keepProgress(op *targetOp) error {
	for i, slot := range r.old {
		old := slot.byTarget[op.Name]
		if old == nil {
			continue
		}
		note := slot.notes[old.id]
		if op.Topics != nil && note != nil { // It may have been a read of one topic.
			read, err := slot.readOf(op)
			if err != nil {
				return err
			}
			note = read.Append(nil)
		}
		r.putProgress(op, i, slot.marks[old.id], note)
	}
	return nil
}

func marksAt(times ...window.Time) []byte {
	marks := make(wire.Marks, len(times))
	for i, t := range times {
		marks[i] = watermark.Mark{Time: t}
	}
	return marks.Append(nil)
}

// mixProgress gives every slot the lowest watermarks that any had.
func (r *rewrite) mixProgress(op *targetOp) error {
	if e := r.edges[op.Name]; e != nil {
		for i := range r.slots {
			senders := slices.Repeat([]window.Time{e.last}, len(r.slots))
			senders[i] = e.first
			r.putProgress(op, i, marksAt(append([]window.Time{e.first, e.first}, senders...)...), marksAt(e.last, e.last))
		}
		return nil
	}
	in, out := window.MaxTime, window.MaxTime
	for _, slot := range r.old {
		marks, err := slot.marksOf(op)
		if err != nil {
			return err
		}
		in, out = min(in, timeOf(marks, inMark)), min(out, timeOf(marks, outMark))
	}
	var note []byte
	switch op.Spec.(type) {
	case *plan.Source:
		return r.mixPartitions(op, out)
	case *plan.Impulse:
		// The other slots finish without having emitted.
		marks, _ := r.homeOf(op).marksOf(op) // They have been read above.
		in, out = timeOf(marks, inMark), timeOf(marks, outMark)
	case *plan.TestStream:
		if note = r.homeOf(op).noteOf(op); note != nil {
			at, err := wire.ParseTestStream(note)
			if err != nil {
				return err
			}
			note = wire.TestStream{Played: at.Played, Clock: at.Clock, Busy: true}.Append(nil) // The rounds start afresh.
		}
	}
	for i := range r.slots {
		r.putProgress(op, i, marksAt(in, out), note)
	}
	return nil
}

// homeOf returns the one old slot in which an Impulse or a TestStream has emitted.
func (r *rewrite) homeOf(op *targetOp) *oldSlot {
	for _, slot := range r.old {
		if old := slot.byTarget[op.Name]; old != nil {
			return r.old[old.id%uint32(len(r.old))]
		}
	}
	return r.old[0]
}

// markLoading makes a lookup park its elements until its table is loaded, if any of them could come before a row that they need.
func (r *rewrite) markLoading(lookup *targetOp) {
	parks := r.mixes && lookup.replicated || slices.ContainsFunc(r.old, func(slot *oldSlot) bool {
		return slot.byTarget[lookup.Name] == nil || slot.byTarget[lookup.table.Name] == nil || slot.noteOf(lookup) != nil
	})
	for i := 0; i < len(r.slots) && parks; i++ {
		r.putProgress(lookup, i, nil, []byte{1})
	}
}

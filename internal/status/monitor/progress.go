package monitor

import "github.com/weirstream/weir/internal/plan"

// Progress estimates how much of a bounded job the local slots have done, from 0 to 1. It never goes back.
func (m *Monitor) Progress() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.progress()
}

// readingShare is the part of a job's progress that is the reading of its input, which all else keeps pace with.
const readingShare = 0.8

func (r *run) progress() float64 {
	if r.ended == Finished {
		return 1
	} else if r.Plan == nil {
		return 0
	}
	var read, readers, finished float64
	for i, op := range r.Plan.Ops {
		done, total, over := 0.0, 0.0, len(r.local) > 0
		for _, slot := range r.local {
			f := slot.figures
			over = over && f != nil && f.Operators[i].Out.Finished()
			if f != nil {
				done, total = done+f.Operators[i].Done, total+f.Operators[i].Total
			}
		}
		if over {
			finished, done, total = finished+1, 1, 1
		}
		_, isSource := op.Spec.(*plan.Source)
		if stage, isStage := op.Spec.(*plan.Stage); isSource || isStage && stage.Splittable {
			readers++
			if total > 0 {
				read += done / total
			}
		}
	}
	share := finished / max(float64(len(r.Plan.Ops)), 1)
	if readers > 0 {
		share = readingShare*read/readers + (1-readingShare)*share
	}
	r.furthest = max(r.furthest, min(share, 0.99))
	return r.furthest
}

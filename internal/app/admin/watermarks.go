package admin

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// Watermark is a step's lowest watermarks among the slots that have reported it. It is idle if it is in all that have not finished it.
type Watermark struct {
	wire.StepMarks
	// Slot is the first slot that has the lowest output watermark.
	Slot int
}

// Watermarks combines the slots' reports. The step that is furthest behind comes first.
func (s Status) Watermarks() []Watermark {
	var all []Watermark
	places, active := map[string]int{}, map[string]bool{}
	for slot, status := range s.Slots {
		for _, step := range status.Report.Steps {
			place, seen := places[step.Name]
			if !seen {
				place, places[step.Name], all = len(all), len(all), append(all, Watermark{step, slot})
			}
			w := &all[place]
			w.In = min(w.In, step.In)
			if step.Out < w.Out {
				w.Out, w.Slot = step.Out, slot
			}
			active[step.Name] = active[step.Name] || !step.Idle && step.Out < window.MaxTime
			w.Idle = !active[step.Name] && w.Out < window.MaxTime
		}
	}
	slices.SortStableFunc(all, func(a, b Watermark) int { return cmp.Compare(a.Out, b.Out) })
	return all
}

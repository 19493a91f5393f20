package engine

import "github.com/weirstream/weir/internal/watermark"

// Progress is how far one operator has come in one slot.
type Progress struct {
	Name    string
	In, Out watermark.Mark
	// Laggard is the input that decides In. It is the zero value once all have finished.
	Laggard watermark.Input
}

// Progress describes the operators as of the last Advance, in the plan's order.
func (s *Slot) Progress() []Progress {
	all := make([]Progress, len(s.nodes))
	for i, n := range s.nodes {
		all[i] = Progress{Name: n.Name, In: n.tracker.LastIn(), Out: n.tracker.Out()}
		all[i].Laggard, _ = n.tracker.Laggard()
	}
	return all
}

package engine

import (
	"slices"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// Resumed elements have old event times, so their source has the final watermark from the start, which holds and
// pulls no other. Three things keep them from being lost behind a watermark all the same:
//
//   - A stage that has only such elements judges lateness by the Flattens at which they rejoin the others.
//   - Such a Flatten stands still while a stage on the way to it is behind.
//   - It finishes only once the source is closed, which that does when it has read all that its topic had then.

// resumeFeed is the part of a Source that reads the application's resume topic.
type resumeFeed struct {
	source *Source
	routes []string

	// closing is set once a Flatten wants to finish, and probing once a probe has been sent after that. end is its answer, or -1.
	closing, probing bool
	end              int64
}

func newResumeFeed(source *Source, spec *plan.Source) *resumeFeed {
	return &resumeFeed{source: source, routes: spec.Routes, end: -1}
}

// outputFor gives an order for a route that is gone to the first, which makes a failure of it.
func (f *resumeFeed) outputFor(r *spec.Record) int {
	return max(slices.Index(f.routes, string(r.Key)), 0)
}

// closed is stored, so that no order is read after a restart that follows the end.
func (f *resumeFeed) closed() bool { return f.source.vacant == window.MaxTime }

func (f *resumeFeed) wantsProbe() bool { return f.closing && !f.probing }

func (f *resumeFeed) probed(probe Probe) {
	if f.probing && f.end < 0 {
		f.end = probe.Partitions[spec.OrdersPartition].stableEnd()
	}
}

// close reports whether the source will give no more.
func (f *resumeFeed) close() bool {
	source := f.source
	if f.closed() {
		return true
	}
	if !source.Owns(spec.OrdersPartition) {
		return true
	}
	f.closing = true
	if f.end >= 0 && source.partitions[spec.OrdersPartition].Position >= f.end {
		source.vacant = window.MaxTime
		source.change()
	}
	return f.closed()
}

// linkResumed follows the building of the graph.
func (s *Slot) linkResumed() {
	for _, n := range s.nodes {
		for _, from := range n.upstream {
			if from.node.Resumed {
				n.resumedBy = union(n.resumedBy, append(slices.Clip(from.node.resumedBy), from.node))
			}
		}
		if n.Rejoins() {
			for _, from := range n.resumedBy {
				from.rejoins = append(from.rejoins, n)
			}
		}
	}
}

func union(a, b []*node) []*node {
	return append(a, slices.DeleteFunc(b, func(n *node) bool { return slices.Contains(a, n) })...)
}

// awaitsResumed reports whether the node is a Flatten that resumed elements may yet reach from before its watermark.
func (n *node) awaitsResumed() bool {
	if n.Resumed {
		return false
	}
	waits := false
	for _, from := range n.resumedBy {
		if source, ok := from.operator.(*Source); ok && n.tracker.LastIn().Finished() && !source.resumes.close() {
			waits = true
		}
		waits = waits || from.stage != nil && from.stage.behind()
	}
	return waits
}

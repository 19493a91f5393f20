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
//   - It finishes only if another route stays open to make failures of its orders, or once the source is closed.
//     That reads all that its topic has, first.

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

// outputFor gives an order for a route that is gone or has finished to an open one, which makes a failure of it.
func (f *resumeFeed) outputFor(r *spec.Record) int {
	isOpen := func(route []link) bool {
		return !slices.ContainsFunc(route[0].node.rejoins, func(n *node) bool { return n.tracker.Out().Finished() })
	}
	if own := slices.Index(f.routes, string(r.Key)); own >= 0 && isOpen(f.source.consumers[own]) {
		return own
	}
	return max(slices.IndexFunc(f.source.consumers, isOpen), 0)
}

// allowsEnd reports whether a Flatten whose other inputs have ended may finish. A drain ends all, so it waits for the orders.
func (f *resumeFeed) allowsEnd() bool {
	goesOn := func(route []link) bool {
		return !slices.ContainsFunc(route[0].node.rejoins, func(n *node) bool { return n.tracker.LastIn().Finished() })
	}
	return !f.source.slot.draining && !f.closing && slices.ContainsFunc(f.source.consumers, goesOn) || f.close()
}

// closed is stored, so that no order is read after a restart that follows the end.
func (f *resumeFeed) closed() bool { return f.source.vacant == window.MaxTime }

func (f *resumeFeed) wantsProbe() bool { return f.closing && !f.probing }

func (f *resumeFeed) probed(ends []Extent) {
	if f.probing && f.end < 0 {
		f.end = ends[spec.OrdersPartition].stableEnd()
	}
}

// close reports whether the source will give no more.
func (f *resumeFeed) close() bool {
	source := f.source
	if f.closed() {
		return true
	}
	if !source.Owns(source.Read.Topic, spec.OrdersPartition) {
		return true
	}
	f.closing = true
	if f.end >= 0 && source.partition(source.Read.Topic, spec.OrdersPartition).Position >= f.end {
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
		if source, ok := from.operator.(*Source); ok && n.tracker.LastIn().Finished() && !source.resumes.allowsEnd() {
			waits = true
		}
		waits = waits || from.stage != nil && from.stage.behind()
	}
	return waits
}

package engine

import (
	"slices"

	"github.com/weirstream/weir/internal/model/window"
)

// promised is the furthest that any later operator, in any slot, can have its watermark
// when the node's next output reaches it. Marks travel behind the data, so that is the node's own.
//
// After a restart it may be less than what the slot had told before: a stage with a
// backlog does not hear its input's watermark, nor does a new step before it first advances.
func (n *node) promised() window.Time {
	if !n.Resumed {
		return max(n.tracker.Out().Time, n.promisedBefore)
	}
	furthest := window.MinTime
	for _, flatten := range n.rejoins {
		furthest = max(furthest, flatten.promised())
	}
	return furthest
}

// recallPromises finds, for each node, the watermark that those behind it have stored, up to the shuffles that it feeds.
func (s *Slot) recallPromises() {
	for _, n := range s.nodes {
		n.promisedBefore = window.MinTime
	}
	for _, n := range slices.Backward(s.nodes) {
		told := n.promised()
		if op, ok := n.operator.(*shuffle); ok {
			told = op.told.Time
		}
		for _, from := range n.feeders {
			from.node.promisedBefore = max(from.node.promisedBefore, told)
		}
	}
}

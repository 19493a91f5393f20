package engine

import "slices"

// turns keeps the inbox from starving behind a slow stage that something else also feeds. Sources
// come first in a round, and could otherwise leave that stage no time for the inbox's next record, ever.
type turns struct {
	// refused is the shuffle whose elements hold that record up, or nil.
	refused *node
	// fed is set from when the inbox has had a turn until the others may have theirs.
	fed bool
	// favoured is set if the inbox comes next.
	favoured bool
}

func (t *turns) refuse(edge *node) { t.refused, t.favoured = edge, t.favoured || !t.fed }

func (t *turns) deliver() { *t = turns{fed: true} }

// pass ends the inbox's turn once the stages have done what it gave them.
func (t *turns) pass() {
	t.fed = t.fed && t.refused != nil && slices.ContainsFunc(t.refused.later, (*stage).behind)
}

// yields reports whether a node must leave its stages to the inbox.
func (t *turns) yields(n *node) bool {
	return t.favoured && slices.ContainsFunc(n.later, func(op *stage) bool { return slices.Contains(t.refused.later, op) })
}

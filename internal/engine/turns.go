package engine

import "slices"

// turns keeps the feeders of a stage that is always behind from starving each other. Sources come first in a round,
// and could leave it no time for the inbox's next record, ever. Windows, timers and splittable DoFns come last,
// and could leave it a new backlog just before each round.
type turns struct {
	inbox   turn
	sources []*turn
}

// turn is the claim of the inbox or of one source.
type turn struct {
	// refused is the node whose stages have no time for the next record, or nil.
	refused *node
	// fed is set from when it has had a turn until the others may have theirs.
	fed bool
	// favoured is set if it comes next.
	favoured bool
}

func (t *turn) refuse(n *node) { t.refused, t.favoured = n, t.favoured || !t.fed }

func (t *turn) deliver() { *t = turn{fed: true} }

// pass ends the turn once the stages have done what it gave them.
func (t *turn) pass() {
	t.fed = t.fed && t.refused != nil && slices.ContainsFunc(t.refused.later, (*stage).behind)
}

// claims reports whether a node must leave its stages alone. That would be no use while one on the way is paused.
func (t *turn) claims(n *node) bool {
	return t.favoured && !slices.ContainsFunc(t.refused.later, (*stage).heldByOutage) &&
		slices.ContainsFunc(n.later, func(op *stage) bool { return slices.Contains(t.refused.later, op) })
}

func (t *turns) pass() {
	t.inbox.pass()
	for _, source := range t.sources {
		source.pass()
	}
}

// endRound makes each source ask again, since it may have lost its records or its partitions.
func (t *turns) endRound() {
	for _, source := range t.sources {
		source.favoured = false
	}
}

// yields reports whether a node must leave its stages to the inbox or to a source.
func (t *turns) yields(n *node) bool {
	if t.inbox.claims(n) {
		return true
	}
	_, isSource := n.operator.(*Source)
	return !isSource && slices.ContainsFunc(t.sources, func(source *turn) bool { return source.claims(n) })
}

package engine

import "slices"

// turn is the claim of the inbox or of one source. It keeps the feeders of a stage that is always behind from
// starving each other. Sources come first in a round, and could leave it no time for the inbox's next record, ever.
// Windows, timers and splittable DoFns come last, and could leave it a new backlog just before each round.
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

func (s *Slot) passTurns() {
	s.inboxTurn.pass()
	for _, source := range s.sources {
		source.turn.pass()
	}
}

// dropSourcesClaims makes each source ask again, since it may have lost its records or its partitions.
func (s *Slot) dropSourcesClaims() {
	for _, source := range s.sources {
		source.turn.favoured = false
	}
}

// yields reports whether the node must leave its stages to the inbox or to a source.
func (n *node) yields() bool {
	if n.slot.inboxTurn.claims(n) {
		return true
	}
	_, isSource := n.operator.(*Source)
	return !isSource && slices.ContainsFunc(n.slot.sources, func(source *Source) bool { return source.turn.claims(n) })
}

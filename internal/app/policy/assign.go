package policy

import (
	"cmp"
	"math"
	"slices"
)

// Role is why a member follows a slot. The values are those of wire.Role, which explains them.
type Role byte

// The roles of a member for a slot that it does not own.
const (
	NoRole Role = iota
	Relieved
	Standby
	Successor
)

// Holding is what a member has of a slot that it does not own.
type Holding struct {
	Slot     int
	Role     Role
	Offset   int64
	CaughtUp bool
}

// Follow tells a member to follow a slot.
type Follow struct {
	Slot int
	Role Role
}

// Member is a copy as it joins the group.
type Member struct {
	// Owned are the slots that it had in Generation.
	Owned      []int
	Generation int32
	// CanFollow is false for a copy of an earlier release, which says no more than the above.
	CanFollow bool
	Standbys  int
	Holdings  []Holding
}

// Duties are what a member does until the next rebalance.
type Duties struct {
	Owned   []int
	Follows []Follow
}

const nobody = -1

// Assign shares so many slots out, and returns the duties of each member.
//
// A slot without an owner goes at once to the member that has most of it. The others stay until
// the member that should have them has caught up. They are then given to no one for one
// rebalance, in which their owners commit and stop, so two members never own a slot at once.
func Assign(slots int, members []Member) []Duties {
	if len(members) == 0 {
		return nil
	}
	g := newGroup(slots, members)
	g.placeOrphans()
	placed := slices.Clone(g.target)
	g.level(slots / len(members))
	g.level(slots/len(members) + 1)

	duties, next := make([]Duties, len(members)), make([]int, slots)
	for slot, target := range g.target {
		owner := placed[slot]
		switch orphan := g.owner[slot] == nobody; {
		case owner == target:
		case orphan && (!members[target].CanFollow || warmth(g.holding(target, slot)) >= warmth(g.holding(owner, slot))):
			owner = target
		case !orphan && (!members[target].CanFollow || g.holding(target, slot).CaughtUp):
			owner = nobody
		}
		if next[slot] = owner; owner != nobody {
			duties[owner].Owned = append(duties[owner].Owned, slot)
		}
	}
	standbys := g.chooseStandbys(placed)
	for slot, target := range g.target {
		follow := func(member int, role Role) {
			if member != next[slot] && members[member].CanFollow {
				duties[member].Follows = append(duties[member].Follows, Follow{Slot: slot, Role: role})
			}
		}
		follow(target, Successor)
		for _, member := range standbys[slot] {
			follow(member, Standby)
		}
		for _, member := range g.relieved(slot, standbys[slot], next[slot]) {
			follow(member, Relieved)
		}
	}
	return duties
}

// group is an assignment in the making. Its slices of members' numbers go by slot.
type group struct {
	members []Member
	// held has what each member holds, by slot.
	held []map[int]Holding
	// owner is who has each slot now, and target who should have it in the end.
	owner, target []int
	// load counts each member's targets.
	load []int
}

func newGroup(slots int, members []Member) *group {
	g := &group{members: members, owner: slices.Repeat([]int{nobody}, slots), load: make([]int, len(members))}
	for i, m := range members {
		g.held = append(g.held, map[int]Holding{})
		for _, h := range m.Holdings {
			g.held[i][h.Slot] = h
		}
		for _, slot := range m.Owned {
			// Of two claims, the earlier is that of a member that has missed a rebalance.
			if slot >= 0 && slot < slots && (g.owner[slot] == nobody || members[g.owner[slot]].Generation < m.Generation) {
				g.owner[slot] = i
			}
		}
	}
	g.target = slices.Repeat([]int{nobody}, slots)
	for slot, owner := range g.owner {
		if owner != nobody {
			g.aim(slot, owner)
		}
	}
	return g
}

func (g *group) holding(member, slot int) Holding { return g.held[member][slot] }

func (g *group) aim(slot, member int) {
	if last := g.target[slot]; last != nobody {
		g.load[last]--
	}
	g.target[slot] = member
	g.load[member]++
}

// warmth orders the holdings of one slot. Those that have caught up differ only in when they said so.
func warmth(h Holding) int64 {
	if h.CaughtUp {
		return math.MaxInt64
	}
	return h.Offset
}

// best returns the first of the greatest of the numbers below n that are eligible, or nobody.
func best(n int, eligible func(int) bool, compare func(a, b int) int) int {
	found := nobody
	for i := range n {
		if eligible(i) && (found == nobody || compare(i, found) > 0) {
			found = i
		}
	}
	return found
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// placeOrphans gives each slot without an owner to the warmest member.
func (g *group) placeOrphans() {
	for slot, owner := range g.owner {
		if owner != nobody {
			continue
		}
		g.aim(slot, best(len(g.members), func(int) bool { return true }, func(a, b int) int {
			ha, hb := g.holding(a, slot), g.holding(b, slot)
			return cmp.Or(cmp.Compare(warmth(ha), warmth(hb)), compareBools(ha.Role == Successor, hb.Role == Successor), g.load[b]-g.load[a])
		}))
	}
}

// candidate is a member with something of a slot.
type candidate struct {
	member int
	Holding
}

// candidates lists all holdings in the order in which they should be used for a role. Those that
// have the role already come first, so that a rebalance does not waste what they have read.
func (g *group) candidates(role Role) (all []candidate) {
	for i, m := range g.members {
		for _, h := range m.Holdings {
			if h.Slot >= 0 && h.Slot < len(g.target) {
				all = append(all, candidate{i, h})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int {
		if a.Role == role || b.Role == role {
			return cmp.Or(compareBools(b.Role == role, a.Role == role), compareBools(b.CaughtUp, a.CaughtUp))
		}
		return cmp.Compare(warmth(b.Holding), warmth(a.Holding))
	})
	return all
}

// level aims slots from members with more than the limit at those with fewer, until one of the two kinds is gone.
func (g *group) level(limit int) {
	spare := func(slot int) bool { return g.load[g.target[slot]] > limit }
	for _, c := range g.candidates(Successor) {
		if g.load[c.member] < limit && spare(c.Slot) {
			g.aim(c.Slot, c.member)
		}
	}
	for {
		member := best(len(g.members), func(m int) bool { return g.load[m] < limit }, func(a, b int) int { return g.load[b] - g.load[a] })
		// A slot that has no owner may be on its way to a member that cannot say so.
		slot := best(len(g.target), spare, func(a, b int) int {
			return cmp.Or(compareBools(g.owner[a] == nobody, g.owner[b] == nobody), g.load[g.target[a]]-g.load[g.target[b]], a-b)
		})
		if member == nobody || slot == nobody {
			return
		}
		g.aim(slot, member)
	}
}

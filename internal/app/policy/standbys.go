package policy

import (
	"cmp"
	"slices"
)

// chooseStandbys returns, for each slot, the members that should be its standbys once it has reached its target.
// They are the warmest that do not then hold more than their share of all stores. placed is who has the slots until then.
func (g *group) chooseStandbys(placed []int) [][]int {
	wanted := g.standbys()
	share := (len(g.target)*(1+wanted) + len(g.members) - 1) / len(g.members)
	chosen, stores := make([][]int, len(g.target)), slices.Clone(g.load)
	eligible := func(member, slot int) bool {
		return len(chosen[slot]) < wanted && g.members[member].CanFollow && member != g.target[slot] && !slices.Contains(chosen[slot], member)
	}
	choose := func(member, slot int) {
		chosen[slot] = append(chosen[slot], member)
		stores[member]++
	}

	candidates := g.candidates(Standby)
	// An owner that will give a slot up is the warmest of all who are not yet its standbys.
	var leaving []candidate
	for slot, member := range placed {
		leaving = append(leaving, candidate{member, Holding{Slot: slot}})
	}
	others := slices.IndexFunc(candidates, func(c candidate) bool { return c.Role != Standby })
	if others < 0 {
		others = len(candidates)
	}
	for _, c := range slices.Insert(candidates, others, leaving...) {
		if eligible(c.member, c.Slot) && stores[c.member] < share {
			choose(c.member, c.Slot)
		}
	}

	for slot := range chosen {
		for len(chosen[slot]) < wanted {
			member := best(len(g.members), func(m int) bool { return eligible(m, slot) }, func(a, b int) int {
				return cmp.Or(
					compareBools(stores[a] < share, stores[b] < share),
					compareBools(g.holding(a, slot).Role == Standby, g.holding(b, slot).Role == Standby),
					stores[b]-stores[a])
			})
			if member == nobody {
				break
			}
			choose(member, slot)
		}
	}
	return chosen
}

// relieved returns the members that go on following a slot although they are not its standbys, so that it
// has no fewer warm stores while others catch up. owner is who has the slot in the coming generation.
func (g *group) relieved(slot int, standbys []int, owner int) (members []int) {
	missing := 1 + g.standbys()
	for member, m := range g.members {
		warm := g.holding(member, slot).CaughtUp || member == g.owner[slot] && m.CanFollow
		switch stays := member == g.target[slot] || slices.Contains(standbys, member); {
		case member == owner, stays && (warm || !m.CanFollow):
			missing--
		case warm:
			members = append(members, member)
		}
	}
	return members[:min(max(missing, 0), len(members))]
}

// standbys is how many each slot should have. While the option is being changed, the members differ in it.
func (g *group) standbys() (n int) {
	for _, m := range g.members {
		n = max(n, min(m.Standbys, len(g.members)-1))
	}
	return n
}

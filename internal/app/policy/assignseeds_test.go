package policy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// modelGroup plays a group whose members do as they are told.
type modelGroup struct {
	t               *testing.T
	random          *rand.Rand
	slots, standbys int
	members         []Member
	// end is that of every changelog.
	end int64
}

// rebalance checks one assignment and carries it out. It reports whether a member has lost a slot, and so joins again.
func (g *modelGroup) rebalance() (revoked bool) {
	duties := Assign(g.slots, g.members)
	g.check(duties)
	g.end++
	for i, d := range duties {
		m, held := &g.members[i], map[int]Holding{}
		for _, h := range m.Holdings {
			held[h.Slot] = Holding{Slot: h.Slot, Offset: h.Offset}
		}
		for _, slot := range m.Owned {
			held[slot] = Holding{Slot: slot, Offset: g.end}
			revoked = revoked || !slices.Contains(d.Owned, slot)
		}
		for _, f := range d.Follows {
			held[f.Slot] = Holding{Slot: f.Slot, Role: f.Role, Offset: held[f.Slot].Offset, CaughtUp: holdingOf(*m, f.Slot).CaughtUp}
		}
		m.Owned, m.Holdings = d.Owned, nil
		for _, slot := range slices.Sorted(maps.Keys(held)) {
			if m.CanFollow && !slices.Contains(m.Owned, slot) {
				m.Holdings = append(m.Holdings, held[slot])
			}
		}
	}
	return revoked
}

func holdingOf(m Member, slot int) Holding {
	if i := slices.IndexFunc(m.Holdings, func(h Holding) bool { return h.Slot == slot }); i >= 0 {
		return m.Holdings[i]
	}
	return Holding{}
}

func (g *modelGroup) check(duties []Duties) {
	fail := func(slot int, what string) {
		g.t.Fatalf("slot %d %s: %+v gets %q", slot, what, g.members, describe(duties))
	}
	mixed := slices.ContainsFunc(g.members, func(m Member) bool { return !m.CanFollow })
	for slot := range g.slots {
		last := slices.IndexFunc(g.members, func(m Member) bool { return slices.Contains(m.Owned, slot) })
		next, heirReady, warmest, warm, staysWarm := nobody, false, int64(0), 0, 0
		for i, d := range duties {
			h, owns := holdingOf(g.members[i], slot), slices.Contains(d.Owned, slot)
			follows := slices.IndexFunc(d.Follows, func(f Follow) bool { return f.Slot == slot })
			switch {
			case owns && next != nobody:
				fail(slot, "has two owners")
			case follows >= 0 && (owns || !g.members[i].CanFollow):
				fail(slot, "is followed by a member that cannot")
			case owns:
				next = i
			}
			heirReady = heirReady || follows >= 0 && d.Follows[follows].Role == Successor && h.CaughtUp
			warmest = max(warmest, warmth(h))
			if h.CaughtUp || i == last {
				warm++
				if owns || follows >= 0 {
					staysWarm++
				}
			}
		}
		switch {
		case last == nobody && next == nobody:
			fail(slot, "stays without an owner")
		case last == nobody && g.members[next].CanFollow && warmth(holdingOf(g.members[next], slot)) < warmest:
			fail(slot, "does not go to the warmest")
		case last != nobody && next != nobody && next != last:
			fail(slot, "moves before its owner has stopped")
		case last != nobody && next == nobody && !heirReady && !mixed:
			fail(slot, "is revoked before a successor has caught up")
		case !mixed && staysWarm < min(warm, 1+g.standbys):
			fail(slot, "loses a warm store that it needs")
		}
	}
}

// catchUp lets each follower read on, to the end with the given chance. It reports whether any was behind.
func (g *modelGroup) catchUp(chance float64) (behind bool) {
	for _, m := range g.members {
		for i, h := range m.Holdings {
			if h.Role == NoRole {
				continue
			}
			behind = behind || !h.CaughtUp
			if m.Holdings[i].Offset += g.random.Int64N(g.end - h.Offset + 1); h.CaughtUp || g.random.Float64() < chance {
				m.Holdings[i].Offset, m.Holdings[i].CaughtUp = g.end, true
			}
		}
	}
	return behind
}

// disturb starts, stops or restarts a member.
func (g *modelGroup) disturb(oldChance float64) {
	i := g.random.IntN(len(g.members))
	switch m := &g.members[i]; g.random.IntN(3) {
	case 0:
		if len(g.members) > 1 {
			g.members = slices.Delete(g.members, i, i+1)
		}
	case 1:
		for j, h := range m.Holdings {
			m.Holdings[j] = Holding{Slot: h.Slot, Offset: h.Offset}
		}
		for _, slot := range m.Owned {
			if m.CanFollow {
				m.Holdings = append(m.Holdings, Holding{Slot: slot, Offset: g.end})
			}
		}
		m.Owned = nil
	default:
		joiner := Member{CanFollow: true, Standbys: g.standbys}
		if g.random.Float64() < oldChance {
			joiner = Member{}
		}
		g.members = slices.Insert(g.members, i, joiner)
	}
}

// settle rebalances for as long as a real group would, and checks where that ends.
func (g *modelGroup) settle() {
	for round, again := 0, true; again; round++ {
		if round == 12 {
			g.t.Fatalf("the group does not come to rest: %+v", g.members)
		}
		again = g.rebalance()
		again = g.catchUp(1) || again
	}
	duties, followers := Assign(g.slots, g.members), 0
	standbys := make([]int, g.slots)
	for i, d := range duties {
		if least := g.slots / len(duties); len(d.Owned) < least || len(d.Owned) > least+1 || !slices.Equal(d.Owned, g.members[i].Owned) {
			g.t.Fatalf("the slots rest unevenly, or move again: %+v gets %q", g.members, describe(duties))
		}
		if g.members[i].CanFollow {
			followers++
		}
		for _, f := range d.Follows {
			if standbys[f.Slot]++; f.Role != Standby || !holdingOf(g.members[i], f.Slot).CaughtUp {
				g.t.Fatalf("a group at rest has more than warm standbys: %+v gets %q", g.members, describe(duties))
			}
		}
	}
	for i, d := range duties {
		others := followers
		if g.members[i].CanFollow {
			others--
		}
		for _, slot := range d.Owned {
			if standbys[slot] != min(g.standbys, others) {
				g.t.Fatalf("slot %d has %d standbys in %q", slot, standbys[slot], describe(duties))
			}
		}
	}
}

func TestAGroupThatIsDisturbedStaysSafeAndComesToRestEvenly(t *testing.T) {
	for seed := range uint64(1000) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			g := &modelGroup{t: t, random: random, slots: 1 + random.IntN(16), standbys: random.IntN(3)}
			g.members = []Member{{CanFollow: true, Standbys: g.standbys}}
			oldChance := float64(seed%3/2) / 2
			for range 20 {
				g.disturb(oldChance)
				if random.IntN(3) == 0 {
					g.settle()
				} else if random.IntN(4) > 0 {
					g.rebalance()
					g.catchUp(0.5)
				}
			}
			g.settle()
		})
	}
}

func TestACopyThatRestartsGetsBackTheSlotsThatItHad(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		copies := 2 + random.IntN(5)
		g := &modelGroup{t: t, random: random, slots: copies * (1 + random.IntN(5))}
		for range copies {
			g.members = append(g.members, Member{CanFollow: true})
			g.settle()
		}
		// Earlier owners have removed their files by now.
		for i := range g.members {
			g.members[i].Holdings = nil
		}
		i := random.IntN(copies)
		had, back := g.members[i].Owned, Member{CanFollow: true}
		for _, slot := range had {
			back.Holdings = append(back.Holdings, Holding{Slot: slot, Offset: g.end})
		}
		g.members = slices.Delete(g.members, i, i+1)
		g.settle()
		g.members = append(g.members, back)
		g.settle()
		if got := g.members[copies-1].Owned; !slices.Equal(got, had) {
			t.Errorf("seed %d: it had %v, and has got %v", seed, had, got)
		}
	}
}

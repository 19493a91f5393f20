package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var roleLetters = map[Role]string{NoRole: "d", Relieved: "r", Standby: "s", Successor: "n"}

// parseMember reads a member from words. A number is a slot that it owns. After a letter it is one that it has on disk (d), or follows
// as a standby (s), a relieved one (r) or the next owner (n). That has caught up, unless an offset follows, as in d2@40.
func parseMember(text string, standbys int) Member {
	m := Member{CanFollow: true, Standbys: standbys, Generation: 5}
	for word := range strings.FieldsSeq(text) {
		var h Holding
		for role, letter := range roleLetters {
			if fields, _ := fmt.Sscanf(word, letter+"%d@%d", &h.Slot, &h.Offset); fields > 0 {
				h.Role, h.CaughtUp = role, fields == 1
				m.Holdings = append(m.Holdings, h)
			}
		}
		if _, err := fmt.Sscan(word, &h.Slot); err == nil {
			m.Owned = append(m.Owned, h.Slot)
		}
		switch word {
		case "old":
			m.CanFollow, m.Standbys = false, 0
		case "stale":
			m.Generation--
		}
	}
	return m
}

func describe(all []Duties) string {
	var members []string
	for _, d := range all {
		var words []string
		for _, slot := range d.Owned {
			words = append(words, fmt.Sprint(slot))
		}
		for _, f := range d.Follows {
			words = append(words, fmt.Sprint(roleLetters[f.Role], f.Slot))
		}
		members = append(members, strings.Join(words, " "))
	}
	return strings.Join(members, "|")
}

func TestAssignments(t *testing.T) {
	for _, c := range []struct {
		name            string
		slots, standbys int
		members, want   string
	}{
		{"a new application is shared at once", 4, 0, "|", "0 2|1 3"},
		{"a copy that joins only follows", 4, 0, "0 1 2 3|", "0 1 2 3|n2 n3"},
		{"a slot is revoked once its successor has caught up", 4, 0, "0 1 2 3|n2 n3@10", "0 1 3|n2 n3"},
		{"the successor then gets it, though its last owner has more", 4, 0, "0 1 3 d2@99|n2 n3@10", "0 1 3|2 n3"},
		{"a successor keeps to the slots that it has begun", 4, 0, "0 1 2 3|n0@0 n1@0", "0 1 2 3|n0 n1"},
		{"a restarted copy follows what it has on disk", 4, 0, "0 1 2 3|d0@50 d2@50", "0 1 2 3|n0 n2"},
		{"it comes before those that began to take its slots", 8, 0, "0 1 2 3|4 5 n0@9|6 7 n1@9|d0@50 d1@50", "0 1 2 3|4 5|6 7|n0 n1"},
		{"copies that start together get what they have on disk", 4, 0, "d1@5 d2@5|d0@5 d3@5 d2@4", "1 2|0 3"},
		{"a dead copy's slots go to their standby, however many it has", 6, 0, "0 1 s4 s5|2 3 d4@70", "0 1 4 5|2 3 n4"},
		{"or to the copy with the highest offset", 3, 0, "0 d2@7|1 n2@8", "0|1 2"},
		{"every slot gets a standby", 4, 1, "0 1|2 3", "0 1 s2 s3|2 3 s0 s1"},
		{"there are no more standbys than other copies", 2, 5, "0|1", "0 s1|1 s0"},
		{"a lone copy has none", 2, 1, "0 1", "0 1"},
		{"a spare is a standby", 1, 1, "0|", "0|s0"},
		{"an owner becomes the standby of the slot that it gives up", 2, 1, "0 1|s0 n1", "0 s1|s0 n1"},
		{"a standby with too much stays until its relief has caught up", 4, 1, "0 s1 s2 s3|1|2|3", "0 s1 r2 r3|1 s0|2 s3|3 s2"},
		{"a copy of the last release gets its share without a wait", 4, 0, "0 1 2 3|old", "0 1|"},
		{"and the revoked slots do not go back", 4, 0, "0 1 d2@9 d3@9|old", "0 1|2 3"},
		{"its slots wait for a newer copy to catch up", 4, 0, "old 0 1 2 3|", "0 1 2 3|n2 n3"},
		{"it is no standby", 2, 1, "old 0|1", "0|1 s0"},
		{"a claim from an earlier generation loses", 2, 0, "stale 0 1|1", "0|1"},
		{"partitions beyond the slots go to no one", 2, 1, "0 2 s3|1 3 d2@9", "0 s1|1 s0"},
	} {
		var members []Member
		for text := range strings.SplitSeq(c.members, "|") {
			members = append(members, parseMember(text, c.standbys))
		}
		if got := describe(Assign(c.slots, members)); got != c.want {
			t.Errorf("%s: %q gets %q, want %q", c.name, c.members, got, c.want)
		}
	}
}

func TestAFollowerHasCaughtUpFromReachingTheEndUntilItStaysBehind(t *testing.T) {
	var p Pursuit
	for _, step := range []struct {
		second int64
		unread int64
		want   bool
	}{{0, 900, false}, {1, 1, false}, {2, 0, true}, {60, 500, true}, {61, 400, true}, {63, 900, false}, {64, 1, false}, {65, 0, true}} {
		if got := p.CaughtUp(step.unread, time.Unix(step.second, 0)); got != step.want {
			t.Errorf("at %d s, with %d unread, it has caught up: %v", step.second, step.unread, got)
		}
	}
}

package process

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/wire"
)

type stubCopy struct {
	says  wire.Subscription
	heard wire.Assignment
}

func (c *stubCopy) subscription([]int32) wire.Subscription { return c.says }
func (c *stubCopy) told(a wire.Assignment)                 { c.heard = a }

// joiner is a member with the slots that it has.
type joiner struct {
	kgo.GroupBalancer
	owned []int32
}

func current(slots int, c *stubCopy) kgo.GroupBalancer {
	return &balancer{topic: "shuffle", slots: slots, copy: c}
}

// rebalance plays one generation, whose leader is the first member, and returns what each is given.
func rebalance(t *testing.T, partitions int32, members ...joiner) (given [][]int32) {
	t.Helper()
	var joined []kmsg.JoinGroupResponseMember
	for i, m := range members {
		generation := int32(7)
		if m.owned == nil {
			generation = -1
		}
		metadata := m.JoinGroupMetadata([]string{"shuffle"}, map[string][]int32{"shuffle": m.owned}, generation)
		joined = append(joined, kmsg.JoinGroupResponseMember{MemberID: string(rune('a' + i)), ProtocolMetadata: metadata})
	}
	leader, _, err := members[0].MemberBalancer(joined)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := leader.(kgo.GroupMemberBalancerOrError).BalanceOrError(map[string]int32{"shuffle": partitions})
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range plan.IntoSyncAssignment() {
		assigned, err := members[i].ParseSyncAssignment(a.MemberAssignment)
		if err != nil {
			t.Fatal(err)
		}
		given = append(given, assigned["shuffle"])
	}
	return given
}

func TestTheStickyBalancerAndThisOneCanLeadEachOther(t *testing.T) {
	for _, stickyLeads := range []bool{true, false} {
		c := &stubCopy{says: wire.Subscription{Copy: "new", Standbys: 1}}
		pair := func(sticky, own []int32) [][]int32 {
			if stickyLeads {
				return rebalance(t, 4, joiner{kgo.CooperativeStickyBalancer(), sticky}, joiner{current(4, c), own})
			}
			given := rebalance(t, 4, joiner{current(4, c), own}, joiner{kgo.CooperativeStickyBalancer(), sticky})
			return [][]int32{given[1], given[0]}
		}
		if got, want := pair([]int32{0, 3}, []int32{1, 2}), [][]int32{{0, 3}, {1, 2}}; !reflect.DeepEqual(got, want) {
			t.Errorf("the sticky one leads: %v; an even group gets %v", stickyLeads, got)
		}
		if follows := len(c.heard.Follows); stickyLeads != (follows == 0) {
			t.Errorf("the sticky one leads: %v; the other follows %d slots", stickyLeads, follows)
		}
		first := pair(nil, []int32{0, 1, 2, 3})
		if second := pair(nil, first[1]); len(first[0]) != 0 || len(second[0]) != 2 || !slices.Equal(second[1], first[1]) {
			t.Errorf("the sticky one leads: %v; when it joins, the group gets %v and then %v", stickyLeads, first, second)
		}
	}
}

func TestSlotsRelayOnlyInAGroupWithoutTheFirstRelease(t *testing.T) {
	const slots = 32
	own := &balancer{topic: "shuffle", slots: slots, copy: &stubCopy{}}
	self, released, other := joiner{own, nil}, joiner{kgo.CooperativeStickyBalancer(), nil}, joiner{current(slots, &stubCopy{}), nil}
	for i, c := range []struct {
		members []joiner
		want    bool
	}{{[]joiner{released, self}, false}, {[]joiner{other, self}, true}, {[]joiner{self, other, released}, false}, {[]joiner{self}, true}} {
		rebalance(t, slots, c.members...)
		if got := own.mayRelay(false); got != c.want {
			t.Errorf("in generation %d a new slot relays: %t", i, got)
		}
		if own.mayRelay(true) {
			t.Errorf("in generation %d a slot that the first release may have run relays with no wait", i)
		}
	}
}

func TestAGroupIsMixedFromWhenItHasTheFirstReleaseUntilWellAfter(t *testing.T) {
	own := &balancer{topic: "shuffle", slots: 4, copy: &stubCopy{}}
	self, released := joiner{own, nil}, joiner{kgo.CooperativeStickyBalancer(), nil}
	for i, members := range [][]joiner{{self}, {self, released}, {released, self}, {self}} {
		if rebalance(t, 4, members...); own.mixed() != (i > 0) {
			t.Errorf("in generation %d the group is mixed: %t", i, own.mixed())
		}
	}
	if own.upgraded.Store(new(time.Now().Add(-time.Hour))); own.mixed() {
		t.Error("the group is mixed an hour after the first release has left it")
	}
}

func TestPartitionsBeyondTheSlotsAreNotAssigned(t *testing.T) {
	for _, c := range []struct{ slots, partitions int }{{2, 6}, {6, 2}} {
		if got := rebalance(t, int32(c.partitions), joiner{current(c.slots, &stubCopy{}), nil}); !slices.Equal(got[0], []int32{0, 1}) {
			t.Errorf("%+v: a lone member gets %v", c, got[0])
		}
	}
}

func TestAStandbyHearsWhichOfItsOwnersHaveGone(t *testing.T) {
	a := &stubCopy{says: wire.Subscription{Copy: "a", Standbys: 1, Owners: []string{"b", "dead"}}}
	rebalance(t, 2, joiner{current(2, a), []int32{0}}, joiner{current(2, &stubCopy{says: wire.Subscription{Copy: "b"}}), []int32{1}})
	want := wire.Assignment{Follows: []wire.Follow{{Slot: 1, Role: wire.Standby}}, Owners: []string{"b"}, Gone: []string{"dead"}, Upgraded: true}
	if !reflect.DeepEqual(a.heard, want) {
		t.Errorf("it hears %+v", a.heard)
	}
}

func TestAPanicInTheBalancerEndsTheRun(t *testing.T) {
	b, m := &balancer{topic: "shuffle"}, newMembership("shop", 1, unwatched{}) // It has no copy to ask.
	b.JoinGroupMetadata([]string{"shuffle"}, nil, -1)
	_, err := b.ParseSyncAssignment(new(kmsg.ConsumerMemberAssignment).AppendTo(nil))
	if m.OnGroupManageError(err); len(m.failed) == 0 {
		t.Fatalf("the run goes on after %v", err)
	}
	requirePanicError(t, <-m.failed, "a rebalance")
}

func TestThePolicysRolesAreThoseOnTheWire(t *testing.T) {
	for role, sent := range map[policy.Role]wire.Role{
		policy.NoRole: wire.NoRole, policy.Relieved: wire.Relieved, policy.Standby: wire.Standby, policy.Successor: wire.Successor,
	} {
		if wire.Role(role) != sent {
			t.Errorf("role %d is sent as %d", role, sent)
		}
	}
}

package process

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/wire"
)

// subscriber is this process's side of a rebalance. It is called on a goroutine of the group's client.
type subscriber interface {
	subscription(owned []int32) wire.Subscription
	told(wire.Assignment)
}

// balancer is the group's protocol: that of franz-go's cooperative-sticky balancer, which earlier
// releases use, with more in the user data. They ignore that, so either kind of member can lead.
type balancer struct {
	name, topic string
	// slots may be fewer than the topic's partitions.
	slots int
	copy  subscriber
	// upgraded is since when the assignments have said that no member is of the first release, or nil.
	upgraded atomic.Pointer[time.Time]
	// metFirstRelease is set once one has not said so.
	metFirstRelease atomic.Bool
	// panicked is from the last join, whose metadata has no way to fail.
	panicked error
}

// ProtocolName implements kgo.GroupBalancer.
func (b *balancer) ProtocolName() string { return b.name }

// IsCooperative implements kgo.GroupBalancer.
func (b *balancer) IsCooperative() bool { return true }

// JoinGroupMetadata implements kgo.GroupBalancer.
func (b *balancer) JoinGroupMetadata(topics []string, owned map[string][]int32, generation int32) []byte {
	meta, sticky := kmsg.NewConsumerMemberMetadata(), kmsg.NewStickyMemberMetadata()
	meta.Version, meta.Topics, meta.Generation = 3, topics, generation
	if slots := owned[b.topic]; len(slots) > 0 {
		meta.OwnedPartitions = []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: b.topic, Partitions: slots}}
		sticky.CurrentAssignment = []kmsg.StickyMemberMetadataCurrentAssignment{{Topic: b.topic, Partitions: slots}}
	}
	sticky.Generation = max(generation, 0) // kmsg would leave -1 out, and a reader would take what follows for it.
	meta.UserData = sticky.AppendTo(nil)
	reportPanic("a rebalance", func(err error) { b.panicked = err }, func() {
		meta.UserData = b.copy.subscription(owned[b.topic]).Append(meta.UserData)
	})
	return meta.AppendTo(nil)
}

// parseSubscription reads what follows the sticky balancer's user data.
func parseSubscription(userData []byte) (wire.Subscription, bool) {
	var sticky kmsg.StickyMemberMetadata
	if sticky.ReadFrom(userData) != nil {
		return wire.Subscription{}, false
	}
	return wire.ParseSubscription(userData[min(len(sticky.AppendTo(nil)), len(userData)):])
}

// ParseSyncAssignment implements kgo.GroupBalancer.
func (b *balancer) ParseSyncAssignment(encoded []byte) (map[string][]int32, error) {
	var assignment kmsg.ConsumerMemberAssignment
	if err := assignment.ReadFrom(encoded); err != nil {
		return nil, fmt.Errorf("reading the group leader's assignment: %w", err)
	}
	reportPanic("a rebalance", func(err error) { b.panicked = err }, func() {
		told := wire.ParseAssignment(assignment.UserData)
		b.noteUpgraded(told.Upgraded)
		b.copy.told(told)
	})
	if b.panicked != nil {
		return nil, b.panicked
	}
	return kgo.ParseConsumerSyncAssignment(encoded)
}

func (b *balancer) noteUpgraded(upgraded bool) {
	if upgraded {
		b.upgraded.CompareAndSwap(nil, new(time.Now()))
	} else {
		b.upgraded.Store(nil)
		b.metFirstRelease.Store(true)
	}
}

// mayRelay is engine.Config.MayRelay. Any goroutine may call it.
func (b *balancer) mayRelay(inherited bool) bool {
	since := b.upgraded.Load()
	return since != nil && policy.Relays(b.slots, inherited, time.Since(*since))
}

// mixed is engine.Config.Mixed. Any goroutine may call it.
func (b *balancer) mixed() bool {
	since := b.upgraded.Load()
	return b.metFirstRelease.Load() && (since == nil || policy.MayReturn(time.Since(*since)))
}

// MemberBalancer implements kgo.GroupBalancer.
func (b *balancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	group, err := kgo.NewConsumerBalancer(b, members)
	return group, group.MemberTopics(), err
}

// Balance implements kgo.ConsumerBalancerBalance. Only the group's leader calls it.
func (b *balancer) Balance(group *kgo.ConsumerBalancer, partitions map[string]int32) kgo.IntoSyncAssignment {
	var plan assignments
	reportPanic("a rebalance", group.SetError, func() { plan = b.assign(group, min(b.slots, int(partitions[b.topic]))) })
	return plan
}

func (b *balancer) assign(group *kgo.ConsumerBalancer, slots int) (plan assignments) {
	var members []policy.Member
	var said []wire.Subscription
	group.EachMember(func(_ *kmsg.JoinGroupResponseMember, meta *kmsg.ConsumerMemberMetadata) {
		s, readable := parseSubscription(meta.UserData)
		m := policy.Member{Generation: meta.Generation, CanFollow: readable, Standbys: s.Standbys}
		for _, h := range s.Holdings {
			m.Holdings = append(m.Holdings, policy.Holding{Slot: h.Slot, Role: policy.Role(h.Role), Offset: h.Offset, CaughtUp: h.CaughtUp})
		}
		for _, t := range meta.OwnedPartitions {
			if t.Topic == b.topic {
				m.Owned = append(m.Owned, convert[int](t.Partitions)...)
			}
		}
		members, said = append(members, m), append(said, s)
	})

	all := policy.Assign(slots, members)
	present, ownerOf := map[string]bool{}, map[int]string{}
	for i, duties := range all {
		present[said[i].Copy] = true
		for _, slot := range duties.Owned {
			ownerOf[slot] = said[i].Copy
		}
	}
	upgraded := !slices.ContainsFunc(members, func(m policy.Member) bool { return !m.CanFollow })
	for i, duties := range all {
		told := wire.Assignment{Upgraded: upgraded, Gone: slices.DeleteFunc(said[i].Owners, func(id string) bool { return present[id] })}
		for _, f := range duties.Follows {
			told.Follows = append(told.Follows, wire.Follow{Slot: f.Slot, Role: wire.Role(f.Role)})
			if id := ownerOf[f.Slot]; id != "" && !slices.Contains(told.Owners, id) {
				told.Owners = append(told.Owners, id)
			}
		}
		assignment := kmsg.ConsumerMemberAssignment{UserData: told.Append(nil)}
		if len(duties.Owned) > 0 {
			assignment.Topics = []kmsg.ConsumerMemberAssignmentTopic{{Topic: b.topic, Partitions: convert[int32](duties.Owned)}}
		}
		plan = append(plan, kmsg.SyncGroupRequestGroupAssignment{MemberID: group.Members()[i].MemberID, MemberAssignment: assignment.AppendTo(nil)})
	}
	return plan
}

type assignments []kmsg.SyncGroupRequestGroupAssignment

// IntoSyncAssignment implements kgo.IntoSyncAssignment.
func (a assignments) IntoSyncAssignment() []kmsg.SyncGroupRequestGroupAssignment { return a }

func convert[To, From int | int32](slots []From) []To {
	converted := make([]To, len(slots))
	for i, slot := range slots {
		converted[i] = To(slot)
	}
	return converted
}

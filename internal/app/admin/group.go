package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/wire"
)

// Process is a member of the application's group.
type Process struct {
	// Host and PID are as the process gave them. They are empty for a member that is not this application's.
	Host string
	PID  int
	// Address is where the broker sees the process.
	Address  string
	ClientID string
	Slots    []int
}

// String names the process for an operator.
func (p Process) String() string {
	if p.PID == 0 {
		return fmt.Sprintf("client %s at %s", p.ClientID, p.Address)
	}
	return fmt.Sprintf("pid %d on %s", p.PID, cmp.Or(p.Host, p.Address))
}

// group is the consumer group that has an application's id, whoever made it.
type group struct {
	name   string
	exists bool
	// protocolType is empty if no member has ever joined.
	protocolType string
	// protocol is that of its members, unless they are rebalancing.
	protocol string
	members  []Process
	// ours has the offsets that Weir committed, in order, and others the rest.
	ours, others []kadm.Offset
	// setByHand has those, taken from others, that are in the application's own topics.
	setByHand []kadm.Offset
}

func findGroup(ctx context.Context, admin *kadm.Client, id string) (group, error) {
	g := group{name: id}
	// The offsets come first: Kafka describes a group of a newer protocol as if there were none.
	offsets, err := admin.FetchOffsets(ctx, id)
	if err = cmp.Or(err, offsets.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return g, groupError("reading the offsets of", id, err)
	}
	for _, o := range offsets.Sorted() {
		switch {
		case wire.IsReport(o.Metadata):
			g.ours = append(g.ours, o.Offset)
		case o.At >= 0:
			g.others = append(g.others, o.Offset)
		}
	}

	all, err := admin.DescribeGroups(ctx, id)
	described := all[id]
	if err = cmp.Or(err, described.Err); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return g, groupError("describing", id, err)
	}
	g.exists = err == nil && described.State != "Dead" || len(g.ours)+len(g.others) > 0
	g.protocolType, g.protocol = described.ProtocolType, described.Protocol
	for _, m := range described.Members {
		member := newProcess(id, m)
		if IsExclusive(g.protocol) {
			member.Slots = nil
		}
		g.members = append(g.members, member)
	}
	slices.SortStableFunc(g.members, func(a, b Process) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID)) })
	return g, nil
}

func newProcess(id string, m kadm.DescribedGroupMember) Process {
	p := Process{ClientID: m.ClientID, Address: strings.TrimPrefix(m.ClientHost, "/")}
	if host, _, err := net.SplitHostPort(p.Address); err == nil { // The embedded broker adds the port.
		p.Address = host
	}
	p.Host, p.PID, _ = parseClientID(id, m.ClientID)
	if assigned, ok := m.Assigned.AsConsumer(); ok {
		for _, t := range assigned.Topics {
			for _, partition := range t.Partitions {
				if t.Topic == ShuffleTopic(id) {
					p.Slots = append(p.Slots, int(partition))
				}
			}
		}
	}
	slices.Sort(p.Slots)
	return p
}

// usedByWeir tells whether the application has a member or an offset in the group.
func (g group) usedByWeir() bool {
	return len(g.ours) > 0 || slices.ContainsFunc(g.members, func(p Process) bool { return p.PID != 0 })
}

// checkOurs refuses a group that anything but the application has used.
func (g group) checkOurs() error {
	stranger := slices.IndexFunc(g.members, func(p Process) bool { return p.PID == 0 })
	var reason string
	switch {
	case g.protocolType != "" && g.protocolType != "consumer":
		reason = fmt.Sprintf("its protocol type is %q", g.protocolType)
	case stranger >= 0:
		reason = fmt.Sprint("it has another program as a member, ", g.members[stranger])
	case len(g.others) > 0:
		reason = "another program has committed offsets in it, for topic " + g.others[0].Topic
	default:
		return nil
	}
	return notOurs("consumer group "+g.name, reason)
}

func notOurs(what, reason string) error {
	return fmt.Errorf("%s is not a Weir application's: %s; check the application id", what, reason)
}

func groupError(doing, name string, err error) error {
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		return fmt.Errorf("%s consumer group %s: access is denied; check the ACLs of this client's principal: %w", doing, name, err)
	}
	return fmt.Errorf("%s consumer group %s: %w", doing, name, err)
}

//go:build !kafka

package operations

import (
	"context"
	"os/exec"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func init() {
	seekCases = append(seekCases,
		seekCase{"a seek that is killed before its commit changes nothing", aKilledSeekChangesNothing},
		seekCase{"seek is the way past a truncated log", seekIsTheWayPastATruncatedLog})
}

func aKilledSeekChangesNothing(o appCommand) {
	in, out := o.copyTopic()
	o.copyUntil(out, "a", "b")
	ctx, kill := context.WithCancel(o.T.Context())
	defer kill()
	o.Broker.Fake.ControlKey(int16(kmsg.EndTxn), func(kmsg.Request) (kmsg.Response, error, bool) {
		kill()
		return nil, nil, true
	})
	cmd := exec.CommandContext(ctx, o.binary, "app", "seek", "--to-start", "--yes", "--bootstrap-servers", o.Broker.Addr, "--application-id", o.Opts.ApplicationID)
	if output, err := cmd.CombinedOutput(); ctx.Err() == nil {
		o.T.Fatalf("the seek has ended before its commit: %v\n%s", err, output)
	}

	// This stands for the end of its session.
	groups, err := o.Broker.Admin.DescribeGroups(o.T.Context(), o.Opts.ApplicationID)
	o.must(err)
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group = o.Opts.ApplicationID
	for _, member := range groups[leave.Group].Members {
		leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
	}
	_, err = leave.RequestWith(o.T.Context(), o.Broker.Client)
	o.must(err)

	in.WriteText(0, "c")
	o.copyUntil(out, "a", "b", "c")
}

func seekIsTheWayPastATruncatedLog(o appCommand) {
	in, out := o.copyTopic()
	o.copyUntil(out, "a", "b")
	// There is a new leader, which says that the epoch of what was read ends at offset 1. The log has grown back.
	o.must(o.Broker.Fake.MoveTopicPartition(in.Name, 0, o.Broker.Fake.LeaderFor(in.Name, 0)))
	o.Broker.Fake.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		o.Broker.Fake.KeepControl()
		asked := req.(*kmsg.OffsetForLeaderEpochRequest).Topics[0]
		resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		resp.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: in.Name, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}}}}
		return resp, nil, asked.Topic == in.Name && asked.Partitions[0].LeaderEpoch == 0
	})
	advice := "seek --topic " + in.Name + " --partition 0 --to-offset 1"
	o.Fails("was truncated to offset 1", "weir app "+advice)
	o.app(advice+" --dry-run", 0, "1 offset will be read again")

	// To accept the gap is to stay at the same offset, under the new epoch.
	o.app("seek --to-offset 2 --yes", 0, "No position moves")
	in.WriteText(0, "c")
	o.copyUntil(out, "a", "b", "c")
}

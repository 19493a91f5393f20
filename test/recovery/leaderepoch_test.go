package recovery

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

// With that epoch a later start can tell that the log was truncated.
func TestGroupOffsetsKeepTheLeaderEpochThroughARestartThatReadsNothing(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 2), j.CreateTopic("out", 1)
	kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name))
	for partition := range 2 {
		in.WriteText(partition, "a")
		stop := j.Stream()
		j.AwaitNoLag(in)
		stop()
		if at, _ := j.GroupOffsets().Lookup(in.Name, 0); at.At != 1 || at.LeaderEpoch != 0 {
			t.Fatalf("after run %d the group has offset %d and leader epoch %d, want 1 and 0", partition, at.At, at.LeaderEpoch)
		}
	}
}

// Before Kafka 4, a commit names a topic and not its id, so the group can get the old topic's offset after the new one is there.
func TestAPatternDoesNotTakeATopicThatWasCreatedAgainForATruncatedOne(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.ReadPattern(j.S, j.Cluster(), in.Name))
	in.WriteText(0, "a", "b", "c")
	stop := j.Stream()
	j.AwaitNoLag(in)
	stop()

	old, _ := j.GroupOffsets().Lookup(in.Name, 0)
	if _, err := j.Broker.Admin.DeleteTopic(t.Context(), in.Name); err != nil {
		t.Fatal(err)
	}
	j.CreateTopic("in", 1)
	j.Broker.Client.PurgeTopicsFromClient(in.Name)
	in.WriteText(0, "new")
	if err := j.Broker.Admin.CommitAllOffsets(t.Context(), j.Opts.ApplicationID, kadm.Offsets{in.Name: {0: {Topic: in.Name, At: old.At, Metadata: old.Metadata}}}); err != nil {
		t.Fatal(err)
	}
	defer j.Stream()()
	out.AwaitText("a", "b", "c", "new")
	if log := j.Log.String(); strings.Count(log, "without what was unread in it") != 1 {
		t.Errorf("want one warning of the deletion:\n%s", log)
	}
}

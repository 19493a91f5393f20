package recovery

import (
	"testing"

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

//go:build !kafka

package recovery

import (
	"context"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

// truncateAt makes the broker say, whenever it is asked, that the first leader's records end at an offset.
func truncateAt(j *harness.Job, in harness.Topic, offset int64) {
	j.Broker.Fake.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		j.Broker.Fake.KeepControl()
		resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		resp.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: in.Name, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: offset}}}}
		return resp, nil, true
	})
}

// In both cases the log has grown back by the time anyone looks, so its offsets show nothing.
func TestASourceLogThatIsTruncatedStopsTheJob(t *testing.T) {
	for want, answer := range map[string]*kerr.Error{
		"partition 0 was truncated to offset 1 after it was read up to": kerr.FencedLeaderEpoch,
		"was truncated below what had been read":                        kerr.OffsetOutOfRange,
	} {
		t.Run(answer.Message, func(t *testing.T) {
			j := harness.NewJob(t, 1)
			in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
			in.WriteText(0, "a", "b", "c")
			kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.SkipDeleted()))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			wait := j.StartCopy(ctx)
			out.AwaitText("a", "b", "c")

			truncateAt(j, in, 1)
			j.Broker.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: in.Name, Err: answer})
			in.WriteText(0, "d")
			go func() {
				harness.Eventually(t, "the job's end", func() bool { return ctx.Err() != nil || strings.Contains(j.Log.String(), "going back") })
				cancel()
			}()
			_, err := wait()
			harness.RequireError(t, err, in.Name, want, "the broker has lost records", "new application id")
		})
	}
}

func TestANewLeaderIsCheckedOnAPartitionThatHasBeenQuietSinceTheStart(t *testing.T) {
	for name, truncated := range map[string]bool{"it has every record": false, "it has lost some": true} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 1)
			in, out := j.CreateTopic("in", 2), j.CreateTopic("out", 1)
			in.WriteText(0, "a", "b", "c")
			kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name))
			stop := j.Stream()
			out.AwaitText("a", "b", "c")
			stop()

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			wait := j.StartCopy(ctx)
			in.WriteText(1, "opened")
			out.AwaitText("a", "b", "c", "opened")
			if truncated {
				truncateAt(j, in, 1)
			}
			if err := j.Broker.Fake.MoveTopicPartition(in.Name, 0, j.Broker.Fake.LeaderFor(in.Name, 0)); err != nil {
				t.Fatal(err)
			}
			in.WriteText(0, "d")
			if truncated {
				_, err := wait()
				harness.RequireError(t, err, in.Name, "partition 0 was truncated to offset 1 after it was read up to 3", "--partition 0 --to-offset 1")
				return
			}
			out.AwaitText("a", "b", "c", "opened", "d")
			cancel()
			if _, err := wait(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestALogThatWasTruncatedWhileTheJobWasDownStopsEveryStart(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	in.WriteText(0, "a", "b", "c")
	records := kafkaio.Read(j.S, j.Cluster(), in.Name)
	kafkaio.Write(j.S, j.Cluster(), out.Name, records)
	stop := j.Stream()
	out.AwaitText("a", "b", "c")
	stop()

	truncateAt(j, in, 1)
	in.WriteText(0, "d")
	for range 2 {
		j.Fails(in.Name, "truncated to offset 1 after it was read up to 3", "weir app seek --topic "+in.Name+" --partition 0 --to-offset 1")
	}

	if _, err := j.Broker.Admin.DeleteOffsets(t.Context(), j.Opts.ApplicationID, kadm.TopicsSet{in.Name: {0: {}}}); err != nil {
		t.Fatal(err)
	}
	defer j.Stream()()
	out.AwaitText("a", "b", "c", "d")
}

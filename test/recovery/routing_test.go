package recovery

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

// address sends a record to the topic in its key, and the partition in its value.
var address = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) {
	partition, err := strconv.Atoi(string(r.Value))
	return kafkaio.Record{Topic: string(r.Key), Partition: int32(partition), Value: r.Value}, err
})

func TestARecordCanChooseAPartitionThatIsAddedWhileTheJobRuns(t *testing.T) {
	for name, opts := range map[string][]kafkaio.WriteOption{"in the transaction": nil, "at least once": {kafkaio.AtLeastOnce()}} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 2)
			in, a, b, letters := j.CreateTopic("in", 1), j.CreateTopic("a", 1), j.CreateTopic("b", 2), j.CreateTopic("dlq", 1)
			chain := weir.Of[kafkaio.Record](j.S, kafkaio.Read(j.S, j.Cluster(), in.Name)).WithOrigin(dlq.KafkaOrigin).With(kafkaio.CarryHeaders("traceparent"))
			failures := dlq.EndInTopics(j.S, j.Cluster(), []string{a.Name, b.Name}, weir.Apply(chain, "Address", address), append(opts, kafkaio.ToPartition())...)
			dlq.Write(j.S, j.Cluster(), letters.Name, failures)
			send := func(to harness.Topic, partition string) {
				in.Write(&kgo.Record{Key: []byte(to.Name), Value: []byte(partition), Headers: []kgo.RecordHeader{{Key: "traceparent", Value: []byte("t" + partition)}}})
			}
			defer j.Stream()()
			send(a, "0")
			send(a, "2")
			send(b, "1")
			letters.AwaitText("2")
			b.AwaitText("1")

			if _, err := j.Broker.Admin.UpdatePartitions(t.Context(), 4, b.Name); err != nil {
				t.Fatal(err)
			}
			harness.Eventually(t, "the new partitions", func() bool {
				found, _ := conn.LookUpTopic(t.Context(), j.Broker.Client, b.Name)
				return found.Partitions == 4
			})
			send(b, "3")
			var got []string
			for _, r := range append(a.Await(1), b.Await(2)...) {
				got = append(got, fmt.Sprintf("%d %s %s", r.Partition, r.Value, r.Headers))
			}
			if slices.Sort(got); !slices.Equal(got, []string{"0 0 [{traceparent t0}]", "1 1 [{traceparent t1}]", "3 3 [{traceparent t3}]"}) {
				t.Errorf("wrote %q", got)
			}
		})
	}
}

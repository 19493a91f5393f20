package recovery

import (
	"context"
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// createInternalTopics does what an operator would, whose application may not create topics.
func createInternalTopics(j *harness.Job) {
	j.CreateTopic("shuffle", j.Opts.Parallelism, "cleanup.policy", "delete", "retention.ms", "-1", "retention.bytes", "-1")
	j.CreateTopic("state", j.Opts.Parallelism, "cleanup.policy", "compact", "delete.retention.ms", "86400000")
}

func TestATombstoneInTheShuffleTopicIsSkipped(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		createInternalTopics(j)
		for partition := range j.Opts.Parallelism {
			produce(j, j.ShuffleTopic(), partition, []byte("key"), nil)
		}
		j.ExpectAll(steps.Numbers(j.S, 10), steps.NumberTexts(10))
		j.Run()
	})
}

func TestAnUnreadableRecordStopsTheJobWithItsPlace(t *testing.T) {
	for name, c := range map[string]struct {
		topic       func(*harness.Job) string
		value, says string
	}{
		"text in the shuffle topic":  {(*harness.Job).ShuffleTopic, "hello", "not a Weir shuffle record"},
		"an empty shuffle record":    {(*harness.Job).ShuffleTopic, "", "not a Weir shuffle record"},
		"a damaged shuffle record":   {(*harness.Job).ShuffleTopic, "W\x01\x00\x02\x01x1234", "checksum"},
		"a shuffle record too new":   {(*harness.Job).ShuffleTopic, "W\x09\x00", "format version 9"},
		"a state record that is new": {(*harness.Job).StateTopic, "\x09", "format version 9"},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
				topic, last := c.topic(j), j.Opts.Parallelism-1
				createInternalTopics(j)
				produce(j, topic, last, []byte("key"), nil)
				offset := produce(j, topic, last, []byte("key"), []byte(c.value))
				steps.Numbers(j.S, 10)
				j.Fails(fmt.Sprintf("topic %s, partition %d, offset %d", topic, last, offset), c.says)
			})
		})
	}
}

func TestALeftoverTopicOfAnotherSizeIsRefused(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		createTopic(j, j.ShuffleTopic(), 3)
		beam.Impulse(j.S)
		j.Fails(j.ShuffleTopic()+" has 3 partitions", "new application id")
	})
}

func createTopic(j *harness.Job, name string, partitions int) {
	j.T.Helper()
	if _, err := j.Broker.Admin.CreateTopic(j.T.Context(), int32(partitions), -1, nil, name); err != nil {
		j.T.Fatalf("creating %s: %v", name, err)
	}
}

// produce writes a record outside any transaction, and returns its offset.
func produce(j *harness.Job, topic string, partition int, key, value []byte) int64 {
	j.T.Helper()
	r, err := j.Broker.Client.ProduceSync(j.T.Context(), &kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: value}).First()
	if err != nil {
		j.T.Fatalf("writing to %s: %v", topic, err)
	}
	return r.Offset
}

func TestConsumedShuffleRecordsAreDeleted(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	kafkaio.Write(j.S, j.Cluster(), out.Name, beam.Reshuffle(j.S, kafkaio.Read(j.S, j.Cluster(), in.Name)))
	stop := j.Stream()
	in.WriteText(0, "1")
	out.Await(1)
	end := offsetOf(t, j.Broker.Admin.ListEndOffsets, j.ShuffleTopic())
	in.WriteText(0, "2")
	harness.Eventually(t, "the deletion of the first record", func() bool { return offsetOf(t, j.Broker.Admin.ListStartOffsets, j.ShuffleTopic()) >= end })
	stop()
}

func offsetOf(t *testing.T, list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string) int64 {
	offsets, err := list(t.Context(), topic)
	if err != nil || offsets.Error() != nil {
		t.Fatalf("listing the offsets of %s: %v, %v", topic, err, offsets.Error())
	}
	return offsets[topic][0].Offset
}

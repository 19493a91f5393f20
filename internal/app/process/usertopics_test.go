package process

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

func TestOnlyAKeyInAUsersTopicIsHashed(t *testing.T) {
	const partitions = 6
	key := []byte("customer-1")
	hashed := conn.Partition(key, partitions)
	addressed := (hashed + 1) % partitions
	partitioner := userTopics{limits: map[string]int{"out": 1000}}.partitioner()
	for _, c := range []struct {
		name   string
		record kgo.Record
		want   int
	}{
		{"a change goes to its slot", kgo.Record{Topic: "shop-state", Partition: int32(addressed), Key: key}, addressed},
		{"an output with a key goes where Java would put it", kgo.Record{Topic: "out", Partition: int32(addressed), Key: key}, hashed},
		{"an output without one goes by its lane", kgo.Record{Topic: "out", Partition: partitions + 2}, 2},
	} {
		if got := partitioner.ForTopic(c.record.Topic).Partition(&c.record, partitions); got != c.want {
			t.Errorf("%s: got partition %d, want %d", c.name, got, c.want)
		}
	}
}

func TestTwoOfTheLargestBatchesFitTheProducersBuffer(t *testing.T) {
	for limit, want := range map[int]int{100: 16 << 20, 1<<20 + 12: 16 << 20, 20 << 20: 40 << 20, 1 << 30: 2 * conn.LargestBatch} {
		if got := (userTopics{limits: map[string]int{"out": limit}}).bufferLimit(); got != want {
			t.Errorf("for a topic that takes %d bytes the buffer has %d, want %d", limit, got, want)
		}
	}
}

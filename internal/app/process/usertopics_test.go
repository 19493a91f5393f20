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

func TestBatchesFitTheirTopicAndTheProducersBuffer(t *testing.T) {
	u := userTopics{limits: map[string]int{"tiny": 100, "usual": 1<<20 + 12, "huge": 1 << 30}}
	for topic, want := range map[string]int32{"tiny": 512, "usual": 1<<20 + 12, "huge": 96 << 20, "shop-shuffle": 1 << 20} {
		if got := u.batchLimit(topic); got != want || int(got) > u.bufferLimit()/2 {
			t.Errorf("a batch for %s may take %d bytes of a buffer of %d, want %d", topic, got, u.bufferLimit(), want)
		}
	}
}

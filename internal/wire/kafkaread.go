package wire

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/weirstream/weir/internal/model/window"
)

// KafkaRead is how far one slot has read its share of a topic.
type KafkaRead struct {
	TopicID [16]byte
	// Vacant is the watermark while the slot has no partition, and the first one of a new partition.
	Vacant window.Time
	// Partitions is by number, with nil for those of other slots.
	Partitions []*Partition
}

// SlotOfPartition spreads a topic's partitions over the slots, starting at another slot for each topic.
func SlotOfPartition(topic string, partition, slots int) int {
	return int((uint64(partition) + uint64(crc32.ChecksumIEEE([]byte(topic)))) % uint64(slots))
}

// Partition is how far one partition has been read.
type Partition struct {
	// Position is the offset of the next record, and Stop the one at which a bounded read ends.
	Position, Stop int64
	Watermark      window.Time
	// Earliest is set while the partition is to be read from wherever it starts.
	Earliest bool
}

// Append appends the value.
func (k KafkaRead) Append(dst []byte) []byte {
	dst = appendVarintTime(append(dst, k.TopicID[:]...), k.Vacant)
	dst = binary.AppendUvarint(dst, uint64(len(k.Partitions)))
	for _, p := range k.Partitions {
		dst = AppendBool(dst, p != nil)
		if p != nil {
			dst = binary.AppendVarint(binary.AppendVarint(dst, p.Position), p.Stop)
			dst = AppendBool(appendVarintTime(dst, p.Watermark), p.Earliest)
		}
	}
	return dst
}

// ParseKafkaRead reads a KafkaRead.
func ParseKafkaRead(value []byte) (KafkaRead, error) {
	var k KafkaRead
	r := NewReader(value)
	copy(k.TopicID[:], r.Fixed(uint64(len(k.TopicID))))
	k.Vacant = r.varintTime()
	k.Partitions = make([]*Partition, r.Count())
	for i := range k.Partitions {
		if !r.Bool() {
			continue
		}
		k.Partitions[i] = &Partition{Position: r.Varint(), Stop: r.Varint(), Watermark: r.varintTime(), Earliest: r.Bool()}
		// A Kafka client takes a negative offset for the partition's start or end.
		if k.Partitions[i].Position < 0 {
			r.fail()
		}
	}
	return k, r.damage("positions")
}

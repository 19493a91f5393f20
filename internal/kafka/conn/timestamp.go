package conn

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// HasWrapped reports whether the client has changed a fetched record's timestamp,
// as it does with one after the year 2262. Kafka's are whole milliseconds, and
// only one in 15,625 of those that wrap around still is.
func HasWrapped(r *kgo.Record) bool { return r.Timestamp.Nanosecond()%int(time.Millisecond) != 0 }

var decompressor = kgo.DefaultDecompressor()

// DecodeFetch returns the committed records, from offset on, of a broker's answer
// about a partition, and the offset at which to go on. Every timestamp is Kafka's own.
func DecodeFetch(topic string, offset int64, answer *kmsg.FetchResponseTopicPartition) (_ kgo.FetchPartition, next int64) {
	opts := kgo.ProcessFetchPartitionOpts{Topic: topic, Partition: answer.Partition, Offset: offset, IsolationLevel: kgo.ReadCommitted()}
	fetched, next := kgo.ProcessFetchPartition(opts, answer, decompressor, nil)
	restoreTimestamps(fetched.Records, answer.RecordBatches)
	return fetched, next
}

// restoreTimestamps reads again those of the batches in raw whose timestamps the client has changed.
func restoreTimestamps(records []*kgo.Record, raw []byte) {
	const lengthEnd, magicAt, batchMagic = 12, 16, 2
	for len(records) > 0 && len(raw) > magicAt {
		size := lengthEnd + int64(binary.BigEndian.Uint32(raw[lengthEnd-4:]))
		if size > int64(len(raw)) {
			return // A broker may cut the last batch short.
		}
		var batch kmsg.RecordBatch
		isBatch := raw[magicAt] == batchMagic && batch.ReadFrom(raw[:size]) == nil
		raw = raw[size:]
		if !isBatch {
			continue
		}
		n := 0
		for n < len(records) && records[n].Offset <= batch.FirstOffset+int64(batch.LastOffsetDelta) {
			n++
		}
		if n > 0 && (spec.Wraps(batch.FirstTimestamp) || spec.Wraps(batch.MaxTimestamp) || slices.ContainsFunc(records[:n], HasWrapped)) {
			restoreBatch(records[:n], &batch)
		}
		records = records[n:]
	}
}

func restoreBatch(records []*kgo.Record, batch *kmsg.RecordBatch) {
	const codecBits, logAppendTimeBit = 0b111, 0b1000
	// The client has decoded these bytes already. If they failed now, FromKgo would find the times unknown.
	raw, _ := decompressor.Decompress(batch.Records, kgo.CompressionCodecType(batch.Attributes&codecBits))
	timestamps := map[int64]int64{}
	for len(raw) > 0 {
		var r kmsg.Record
		length, used := binary.Varint(raw)
		if used <= 0 || length < 0 || length > int64(len(raw)-used) || r.ReadFrom(raw[:used+int(length)]) != nil {
			break
		}
		raw = raw[used+int(length):]
		timestamp := batch.FirstTimestamp + r.TimestampDelta64
		if batch.Attributes&logAppendTimeBit != 0 {
			timestamp = batch.MaxTimestamp
		}
		timestamps[batch.FirstOffset+int64(r.OffsetDelta)] = timestamp
	}
	for _, r := range records {
		if timestamp, ok := timestamps[r.Offset]; ok {
			r.Timestamp = time.UnixMilli(timestamp)
		}
	}
}

package kafkaio_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

// lenientTopic takes any timestamp, as every topic did before Kafka 4.
func lenientTopic(t *testing.T) *topic {
	return newTopicOn(t, spec.Cluster{Servers: []string{brokers.plain}}, 1,
		map[string]*string{"message.timestamp.after.max.ms": kadm.StringPtr(strconv.Itoa(math.MaxInt64))})
}

// produceStamped sends one batch, which it encodes itself because the client would change the timestamps.
func (tp *topic) produceStamped(codec kgo.CompressionCodec, timestamps ...int64) {
	batch := kmsg.RecordBatch{
		Magic: 2, NumRecords: int32(len(timestamps)), LastOffsetDelta: int32(len(timestamps) - 1),
		FirstTimestamp: timestamps[0], MaxTimestamp: slices.Max(timestamps), ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	for i, timestamp := range timestamps {
		r := kmsg.Record{TimestampDelta64: timestamp - timestamps[0], OffsetDelta: int32(i)}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		batch.Records = r.AppendTo(batch.Records)
	}
	if compressor := must(kgo.DefaultCompressor(codec)); compressor != nil {
		var used kgo.CompressionCodecType
		batch.Records, used = compressor.Compress(new(bytes.Buffer), batch.Records)
		batch.Attributes = int16(used)
	}
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))

	req := kmsg.NewPtrProduceRequest()
	req.Topics = []kmsg.ProduceRequestTopic{{
		Topic: tp.name, TopicID: must(conn.LookUpTopic(tp.t.Context(), tp.client, tp.name)).ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: raw}},
	}}
	eventually(tp.t, "the partition's leader", func() bool {
		err := kerr.ErrorForCode(must(req.RequestWith(tp.t.Context(), tp.client)).Topics[0].Partitions[0].ErrorCode)
		if !kerr.IsRetriable(err) {
			check(err)
		}
		return err == nil
	})
}

var year2500 = time.Date(2500, 1, 1, 0, 0, 0, 0, time.UTC)

func TestAnyTimestampIsReadAsItIsAndNoWrongOneMovesTheWatermark(t *testing.T) {
	// In nanoseconds, this day is one that cannot be worked out from what the client makes of it.
	nanos := time.Date(2024, 11, 1, 0, 0, 0, 0, time.UTC).UnixNano()
	const none = -1
	now := base.UnixMilli()
	stamps := []int64{now, year2500.UnixMilli(), base.UnixMicro(), base.UnixNano(), nanos, none, now + 1}
	type read struct{ Timestamp, EventTime int64 }
	// A record whose time Beam cannot hold, or that has none, shows the watermark.
	wantAfter := func(watermark int64) []read {
		return []read{
			{now, now}, {stamps[1], stamps[1]}, {stamps[2], stamps[2]}, {stamps[3], watermark}, {nanos, watermark},
			{time.Time{}.UnixMilli(), watermark}, {now + 1, now + 1},
		}
	}
	onEachRunner(t, func(t *testing.T, run job) {
		tp, out := lenientTopic(t), new(sink)
		for _, timestamp := range stamps {
			tp.produceStamped(kgo.NoCompression(), timestamp)
		}
		tp.produceStamped(kgo.ZstdCompression(), stamps...)
		if err := run(t, config(t, brokers.plain), func(s beam.Scope) { out.collect(s, kafkaio.Read(s, plain(), tp.name, kafkaio.StopAtEnd())) }); err != nil {
			t.Fatal(err)
		}
		var got []read
		for _, r := range out.all() {
			got = append(got, read{r.Timestamp.UnixMilli(), r.time.UnixMilli()})
		}
		if diff := cmp.Diff(append(wantAfter(now), wantAfter(now+1)...), got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestATimestampThatWouldWrapAroundIsNotWritten(t *testing.T) {
	last := time.UnixMilli(math.MaxInt64 / 1_000_000)
	onEachRunner(t, func(t *testing.T, run job) {
		tp := lenientTopic(t)
		writing := func(at time.Time) error {
			return run(t, config(t, brokers.plain), func(s beam.Scope) {
				kafkaio.Write(s, plain(), tp.name, beam.Create(s, kafkaio.Record{Timestamp: at}))
			})
		}
		wantError(t, writing(year2500), tp.name, "year 2500", "clear it")
		wantError(t, writing(year2500.AddDate(-1000, 0, 0)), tp.name, "year 1500", "clear it")
		check(writing(last))
		if got := tp.contents(); len(got) != 1 || !got[0].Timestamp.Equal(last) {
			t.Errorf("the topic has %v", got)
		}
	})
}

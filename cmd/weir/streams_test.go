package main

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/letters/replay"
)

// recorded is a record as the programs in testdata print it.
type recorded struct {
	Partition  int32
	Timestamp  int64
	Key, Value []byte
	Headers    []kgo.RecordHeader
}

// writeRecording creates and fills some topics of a system's recording, of which the first becomes the source
// and the last the dead-letter topic. It returns the source's records. Only topic names and times are changed.
func (f *fixture) writeRecording(system string, topics ...string) (origins []recorded) {
	text, err := os.ReadFile("testdata/" + system + "/letters.json")
	f.check(err)
	var recording map[string][]recorded
	f.check(json.Unmarshal(text, &recording))
	names := map[string]string{}
	for _, topic := range topics {
		names[topic] = f.createTopic(system+"-"+topic, 2, "retention.ms=-1")
	}
	f.source, f.dlq = names[topics[0]], names[topics[len(topics)-1]]
	f.deleteLater(replay.LedgerTopic(f.dlq))

	// A broker refuses a timestamp that is ahead of its clock, so all move by the same amount.
	origins = recording[topics[0]]
	shift := time.Now().Add(-time.Hour).UnixMilli() - origins[0].Timestamp
	for _, topic := range topics {
		for i := range recording[topic] {
			r := &recording[topic][i]
			r.Timestamp += shift
			for j, h := range r.Headers {
				switch {
				case strings.HasSuffix(h.Key, "topic"):
					r.Headers[j].Value = []byte(cmp.Or(names[string(h.Value)], f.source))
				case strings.HasPrefix(h.Key, "kafka_") && strings.HasSuffix(h.Key, "original-timestamp"):
					binary.BigEndian.PutUint64(h.Value, binary.BigEndian.Uint64(h.Value)+uint64(shift))
				}
			}
			f.produce(&kgo.Record{
				Topic: names[topic], Partition: r.Partition, Timestamp: time.UnixMilli(r.Timestamp), Key: r.Key, Value: r.Value, Headers: r.Headers,
			})
		}
	}
	return origins
}

// writeStreamsLetters fills the topics with five orders, and with the letters that Kafka Streams 4.4 wrote for
// the last four. Only the first of those has its origin's bytes.
func (f *fixture) writeStreamsLetters() (origins []recorded) {
	return f.writeRecording("streams", "origins", "letters")
}

func TestTheOriginOfAKafkaStreamsLetterWithoutItsBytesIsFetched(t *testing.T) {
	f := newFixture(t)
	origins := f.writeStreamsLetters()
	contains(t, f.run(0, "show", "0@1").stdout, "RecordTooLarge", "(not kept by Kafka")
	f.replay(counts{Replayed: 4})

	replayed := f.committed(f.source)[len(origins):]
	equal(t, len(replayed), 4)
	for i, got := range replayed {
		want := origins[i+1]
		equal(t, [][]byte{got.Key, got.Value}, [][]byte{want.Key, want.Value})
		equal(t, got.Headers[:len(got.Headers)-4], want.Headers)
	}
	f.replay(counts{Already: 4})
}

func TestAKafkaStreamsLetterWhoseOriginIsGoneIsRefusedAndNotMarkedAsDone(t *testing.T) {
	f := newFixture(t)
	f.writeStreamsLetters()
	var deleted kadm.Offsets
	deleted.AddOffset(f.source, 0, 3, -1)
	_, err := f.admin.DeleteRecords(t.Context(), deleted)
	f.check(err)

	equal(t, f.replay(counts{Replayed: 3, Refused: 1}).RefusedFor, map[replay.Reason]int64{"source_gone": 1})
	f.replay(counts{Already: 3, Refused: 1})
}

package main

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/letters/replay"
)

// recorded is a record as testdata/streams/Letters.java prints it.
type recorded struct {
	Timestamp  int64
	Key, Value []byte
	Headers    []kgo.RecordHeader
}

// writeStreamsLetters fills the topics with five orders, and with the letters that Kafka Streams 4.4 wrote for
// the last four. Only the first of those has its origin's bytes. Only the topic name and the times are changed.
func (f *fixture) writeStreamsLetters() (origins []recorded) {
	text, err := os.ReadFile("testdata/streams/letters.json")
	f.check(err)
	var recording struct{ Origins, Letters []recorded }
	f.check(json.Unmarshal(text, &recording))
	f.source, f.dlq = f.createTopic("streams-orders", 1, "retention.ms=-1"), f.createTopic("streams-dlq", 1, "retention.ms=-1")
	f.deleteLater(replay.LedgerTopic(f.dlq))

	// A broker refuses a timestamp that is ahead of its clock, so all move by the same amount.
	shift := time.Now().UnixMilli() - recording.Origins[0].Timestamp
	for topic, records := range map[string][]recorded{f.source: recording.Origins, f.dlq: recording.Letters} {
		for _, r := range records {
			for i, h := range r.Headers {
				if h.Key == "__streams.errors.topic" {
					r.Headers[i].Value = []byte(f.source)
				}
			}
			f.produce(&kgo.Record{Topic: topic, Timestamp: time.UnixMilli(r.Timestamp + shift), Key: r.Key, Value: r.Value, Headers: r.Headers})
		}
	}
	return recording.Origins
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

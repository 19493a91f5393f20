package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
)

// diagnosis is what `list` says of a letter, with the first line of its message.
type diagnosis struct {
	Step, ErrorType, Message string
	Replays                  int
}

// listRecorded gives the letters by their origins' offsets. It checks their format, and that
// each names the topic and has the partition and timestamp of the origin at its offset.
func (f *fixture) listRecorded(want format.Format, topic string, origins []recorded) map[int64]diagnosis {
	f.Helper()
	found := map[int64]diagnosis{}
	for line := range strings.Lines(f.run(0, "list", "--json").stdout) {
		var l letterJSON
		f.check(json.Unmarshal([]byte(line), &l))
		origin := origins[l.Source.Offset]
		equal(f.T, []any{l.Format, l.Source.Topic, l.Source.Partition, l.Source.Timestamp}, []any{want, topic, origin.Partition, &origin.Timestamp})
		contains(f.T, l.StackTrace, l.ErrorType, "\n\tat ")
		message, _, _ := strings.Cut(l.Message, "\n")
		found[l.Source.Offset] = diagnosis{l.Step, l.ErrorType, message, l.Replays}
	}
	return found
}

// countRecorded gives the counts of `stats`, by step and error type.
func (f *fixture) countRecorded() map[string]int64 {
	f.Helper()
	var s stats
	f.check(json.Unmarshal([]byte(f.run(0, "stats", "--json").stdout), &s))
	equal(f.T, s.Unreadable, 0)
	found := map[string]int64{}
	for _, g := range s.Groups {
		found[g.Step+" "+g.ErrorType] = g.Letters
	}
	return found
}

// asReplayed is the origin as its count'th replay must send it, if it was first at an offset of the topic.
func (r recorded) asReplayed(count int, topic string, offset int) recorded {
	r.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h kgo.RecordHeader) bool { return strings.HasPrefix(h.Key, "__weir.replay.") })
	r.Headers = append(r.Headers,
		kgo.RecordHeader{Key: "__weir.replay.count", Value: fmt.Append(nil, count)},
		kgo.RecordHeader{Key: "__weir.replay.topic", Value: []byte(topic)},
		kgo.RecordHeader{Key: "__weir.replay.partition", Value: fmt.Append(nil, r.Partition)},
		kgo.RecordHeader{Key: "__weir.replay.offset", Value: fmt.Append(nil, offset)})
	return r
}

// firstReplays gives the origins at some offsets of the source, as their first replay must send them.
func (f *fixture) firstReplays(origins []recorded, offsets ...int) (replayed []recorded) {
	for _, offset := range offsets {
		replayed = append(replayed, origins[offset].asReplayed(1, f.source, offset))
	}
	return replayed
}

// wantReplayed compares what the source has after its origins, byte for byte and in the order of the timestamps.
func (f *fixture) wantReplayed(origins, want []recorded) {
	f.Helper()
	var got []recorded
	for _, r := range f.committed(f.source) {
		if r.Partition != origins[0].Partition || r.Offset >= int64(len(origins)) {
			got = append(got, recorded{r.Partition, r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers})
		}
	}
	slices.SortFunc(got, func(a, b recorded) int { return int(a.Timestamp - b.Timestamp) })
	equal(f.T, got, want)
}

func TestKafkaConnectsLettersAreListedAndCounted(t *testing.T) {
	const (
		data   = "org.apache.kafka.connect.errors.DataException"
		noJSON = "Converting byte[] to Kafka Connect data failed due to serialization error: "
		noMap  = "Only Map objects supported in absence of schema for [field extraction], found: java.util.ArrayList"
	)
	f := newFixture(t)
	origins := f.writeRecording("connect", "orders", "orders-dlq")
	equal(t, f.listRecorded(format.Connect, f.source, origins), map[int64]diagnosis{
		1: {"VALUE_CONVERTER", data, noJSON, 0},
		2: {"KEY_CONVERTER", data, noJSON, 0},
		3: {"TRANSFORMATION", data, noMap, 0},
		4: {"TASK_PUT", "java.lang.IllegalStateException", "no customer", 0},
		5: {"VALUE_CONVERTER", data, noJSON, 0},
		6: {"TASK_PUT", "java.lang.NullPointerException", "", 0},
		7: {"KEY_CONVERTER", data, noJSON, 0},
		8: {"VALUE_CONVERTER", data, noJSON, 1},
	})
	equal(t, f.countRecorded(), map[string]int64{
		"VALUE_CONVERTER " + data: 3, "KEY_CONVERTER " + data: 2, "TRANSFORMATION " + data: 1,
		"TASK_PUT java.lang.IllegalStateException": 1, "TASK_PUT java.lang.NullPointerException": 1,
	})
}

func TestKafkaConnectsLettersAreReplayedByteForByte(t *testing.T) {
	f := newFixture(t)
	origins := f.writeRecording("connect", "orders", "orders-dlq")
	report := f.replay(counts{Replayed: 7, Refused: 1}, "--keep-timestamps", "--max-attempts", "1")
	equal(t, report.RefusedFor, map[replay.Reason]int64{replay.AttemptLimit: 1})
	f.replay(counts{Replayed: 1, Already: 7}, "--keep-timestamps")
	f.wantReplayed(origins, append(f.firstReplays(origins, 1, 2, 3, 4, 5, 6, 7), origins[8].asReplayed(2, f.source, 1)))
}

func TestTheOriginOfKafkaConnectsSecondLetterIsItsFirst(t *testing.T) {
	f := newFixture(t)
	origins := f.writeRecording("connect", "twice", "twice-dlq", "twice-dlq-dlq")
	between := strings.TrimSuffix(f.dlq, "-dlq")
	equal(t, f.replay(counts{Replayed: 1}, "--dry-run").ReplayedTo, map[string]int64{between: 1})

	f.replay(counts{Replayed: 1}, "--keep-timestamps", "--to", f.source)
	f.wantReplayed(origins, []recorded{origins[0].asReplayed(1, between, 0)})
}

package kafkaio_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
)

func valuesOf(records []*kgo.Record) string {
	values := make([]string, len(records))
	for i, r := range records {
		values[i] = string(r.Value)
	}
	return strings.Join(values, " ")
}

func write(tp *topic, records ...kafkaio.Record) []*kgo.Record {
	tp.t.Helper()
	if err := onPrism(tp.t, func(s beam.Scope) { kafkaio.Write(s, plain(), tp.name, beam.CreateList(s, records)) }); err != nil {
		tp.t.Fatal(err)
	}
	written := tp.contents()
	if len(written) != len(records) {
		tp.t.Fatalf("the topic has %d records, want %d", len(written), len(records))
	}
	return written
}

func TestWriteKeepsNullEmptyHeadersAndTimestamps(t *testing.T) {
	before := time.Now().Truncate(time.Millisecond)
	got := write(newTopic(t, 1),
		kafkaio.Record{Timestamp: at(1), Key: []byte{}, Headers: []kafkaio.Header{{Key: "h"}, {Key: "h", Value: []byte{}}}},
		kafkaio.Record{Value: []byte{}})
	if diff := cmp.Diff([][]byte{{}, nil, nil, {}}, [][]byte{got[0].Key, got[0].Value, got[1].Key, got[1].Value}); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]kgo.RecordHeader{{Key: "h"}, {Key: "h", Value: []byte{}}}, got[0].Headers); diff != "" {
		t.Error(diff)
	}
	if !got[0].Timestamp.Equal(at(1)) || got[1].Timestamp.Before(before) || got[1].Timestamp.After(time.Now()) {
		t.Errorf("the timestamps are %v and %v; want %v and the wall clock's", got[0].Timestamp, got[1].Timestamp, at(1))
	}
}

func TestWriteChoosesPartitions(t *testing.T) {
	records := []kafkaio.Record{
		// Java's murmur2 of these keys is -973932308 and 479470107.
		{Key: []byte("21"), Value: []byte("3"), Topic: "in", Partition: 1},
		{Key: []byte("abc"), Value: []byte("4")},
		{Value: []byte("2"), Topic: "in", Partition: 9},
	}
	for range 20 {
		records = append(records, kafkaio.Record{Value: []byte("home")})
	}
	homes := map[int32]bool{}
	for _, r := range write(newTopic(t, 7), records...) {
		if string(r.Value) == "home" {
			homes[r.Partition] = true
		} else if string(r.Value) != fmt.Sprint(r.Partition) {
			t.Errorf("the record for partition %s went to %d", r.Value, r.Partition)
		}
	}
	if len(homes) != 1 {
		t.Errorf("one writer spread its records over %v", homes)
	}
}

func TestACopyKeepsTheOrderOfEachSourcePartition(t *testing.T) {
	const partitions, each = 3, 5000
	in, out := newTopic(t, partitions), newTopic(t, 2)
	var records []*kgo.Record
	for i := range partitions * each {
		records = append(records, rec(int32(i%partitions), 0, strconv.Itoa(i)))
	}
	in.produce(records...)
	if err := onPrism(t, func(s beam.Scope) {
		kafkaio.Write(s, plain(), out.name, kafkaio.Read(s, plain(), in.name, kafkaio.StopAtEnd()))
	}); err != nil {
		t.Fatal(err)
	}
	var count [partitions]int
	for _, r := range out.contents() {
		i := must(strconv.Atoi(string(r.Value)))
		if source := i % partitions; i/partitions != count[source] || int(r.Partition) != source%2 {
			t.Fatalf("record %d is in partition %d, after %d others of its source", i, r.Partition, count[source])
		}
		count[i%partitions]++
	}
	if count != [partitions]int{each, each, each} {
		t.Errorf("copied %v", count)
	}
}

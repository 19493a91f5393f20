//go:build streams

package weirtest_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

type records = weir.Composer[kafkaio.Record]

var (
	recordValue = weir.OriginFn(func(r kafkaio.Record) string { return string(r.Value) })
	wholeRow    = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) { return r, nil })
	byKey       = weir.JoinFn(keyOf, keyOf, pairUp)
	withRow     = weir.LookupFn(keyOf, pairUp)
	withAnyRow  = weir.LeftLookupFn(keyOf, func(r, row kafkaio.Record, found bool) (kafkaio.Record, error) {
		if !found {
			row = noRecord
		}
		return pairUp(r, row)
	})
	aloneOnLeft  = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) { return pairUp(r, noRecord) })
	aloneOnRight = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) {
		return pairUp(kafkaio.Record{Key: r.Key, Value: noRecord.Value}, r)
	})
	countByKey = weir.AggregateFn(
		func(r kafkaio.Record) (string, int, error) { return keyOf(r), 1, nil },
		func(a, b int) int { return a + b })
	showCount = weir.MapFn(func(w weir.Windowed[string, int]) (kafkaio.Record, error) {
		return record(w.Key, strconv.Itoa(w.Value), time.Time{}), nil
	})
	stampEventTime = weir.StructFn[*stampFn]()

	noRecord = kafkaio.Record{Value: []byte(none)}
)

func keyOf(r kafkaio.Record) string { return string(r.Key) }

func pairUp(left, right kafkaio.Record) (kafkaio.Record, error) {
	if string(left.Value) == "bad" {
		return left, errors.New("a bad pair")
	}
	return record(keyOf(left), fmt.Sprintf("%s+%s", left.Value, right.Value), time.Time{}), nil
}

// stampFn makes the event time a record's timestamp, as Kafka Streams does when it writes one.
type stampFn struct{}

func (*stampFn) Process(ctx context.Context, r kafkaio.Record, emit func(kafkaio.Record)) error {
	r.Timestamp = weir.EventTime(ctx).ToTime()
	emit(r)
	return nil
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// build is the scenario's pipeline, which writes to the topics out and dlq.
func (sc scenario) build(s beam.Scope, cluster kafkaio.Cluster) {
	outOfOrder, lateness := sc.tolerances()
	allowed := weir.AllowedLateness(millis(lateness))
	read := func(topic string) records {
		return weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, topic, kafkaio.OutOfOrder(millis(outOfOrder)))).WithOrigin(recordValue)
	}
	var out records
	switch left := read("left"); sc.Operation {
	case streamJoin:
		out = sc.join(left, read("right"), allowed)
	case windowCount:
		out = countIn(left, window.NewFixedWindows(millis(sc.Size)), allowed)
	case sessionCount:
		out = countIn(left, window.NewSessions(millis(sc.Size)), allowed)
	default:
		out = sc.lookUp(left, kafkaio.Table(s, cluster, "right", wholeRow))
	}
	out = weir.Apply(out, "Stamp", stampEventTime(&stampFn{}))
	kafkaio.Write(s, cluster, "out", out.Result().Output)
	dlq.Write(s, cluster, "dlq", weir.Failures(out))
}

func (sc scenario) join(left, right records, lateness weir.Option) records {
	on := byKey.Between(millis(sc.Earliest), millis(sc.Latest))
	switch sc.Keep {
	case leftOuter:
		pairs, onlyLeft := weir.LeftJoin(left, right, "Join", on, lateness)
		return pairs.Merge("All", weir.Apply(onlyLeft, "Left", aloneOnLeft))
	case fullOuter:
		pairs, onlyLeft, onlyRight := weir.OuterJoin(left, right, "Join", on, lateness)
		return pairs.Merge("All", weir.Apply(onlyLeft, "Left", aloneOnLeft), weir.Apply(onlyRight, "Right", aloneOnRight))
	}
	return weir.Join(left, right, "Join", on, lateness)
}

func (sc scenario) lookUp(left records, table weir.Table[kafkaio.Record]) records {
	switch sc.Operation {
	case globalTable:
		table = table.Broadcast()
	case versionedTable:
		table = table.AsOfEventTime(millis(sc.History))
	}
	if sc.Keep == leftOuter {
		return weir.Apply(left, "Lookup", withAnyRow(table))
	}
	return weir.Apply(left, "Lookup", withRow(table))
}

func countIn(in records, windows *window.Fn, lateness weir.Option) records {
	return weir.Apply(weir.Apply(in, "Count", countByKey(windows), lateness), "Show", showCount)
}

func runOnWeir(t *testing.T, sc scenario) (result outcome) {
	t.Helper()
	partitions := 1
	if sc.watermarks == atStreamTime {
		partitions = 3
	}
	d := weirtest.NewDriver(t, sc.build, weirtest.Partitions(partitions))
	for _, in := range sc.Backlog {
		d.PutRecords(in.Topic, in.record())
	}
	d.Start()
	for _, in := range sc.Inputs {
		d.PutRecords(in.Topic, in.record())
		if sc.watermarks == atStreamTime && (in.Topic == "left" || sc.Operation == streamJoin) {
			d.AdvanceWatermark(time.UnixMilli(in.Time))
		}
	}
	for _, r := range d.Read("out") {
		result.Outputs = append(result.Outputs, output{keyOf(r), string(r.Value), r.Timestamp.UnixMilli()})
	}
	for _, f := range d.DeadLetters("dlq") {
		result.Failures = append(result.Failures, fmt.Sprintf("%s of %s", f.ExceptionType, f.OriginElement))
	}
	return result
}

func (in input) record() kafkaio.Record {
	r := kafkaio.Record{Timestamp: time.UnixMilli(in.Time)}
	if in.Key != nil {
		r.Key = []byte(*in.Key)
	}
	if in.Value != nil {
		r.Value = []byte(*in.Value)
	}
	return r
}

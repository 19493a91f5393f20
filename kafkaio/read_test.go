package kafkaio_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
)

func wantValues(t *testing.T, out *sink, want string) {
	t.Helper()
	if got := out.values(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func awaitValues(t *testing.T, out *sink, want string) {
	t.Helper()
	eventually(t, want, func() bool { return len(out.values()) >= len(want) })
	wantValues(t, out, want)
}

func TestReadKeepsNullEmptyAndRepeatedHeaders(t *testing.T) {
	tp := newTopic(t, 2)
	tp.produce(
		&kgo.Record{Partition: 1, Timestamp: at(1), Value: []byte{}, Headers: []kgo.RecordHeader{{Key: "h", Value: []byte{0, 255}}, {Key: "h"}, {Value: []byte{}}}},
		&kgo.Record{Partition: 1, Timestamp: at(2), Key: []byte{}},
	)
	want := []seen{
		{kafkaio.Record{Topic: tp.name, Partition: 1, Timestamp: at(1), Value: []byte{},
			Headers: []kafkaio.Header{{Key: "h", Value: []byte{0, 255}}, {Key: "h"}, {Value: []byte{}}}}, at(1)},
		{kafkaio.Record{Topic: tp.name, Partition: 1, Offset: 1, Timestamp: at(2), Key: []byte{}}, at(2)},
	}
	if diff := cmp.Diff(want, readAll(tp).all(), cmp.AllowUnexported(seen{})); diff != "" {
		t.Error(diff)
	}
}

func TestReadSeesOnlyCommittedRecordsAndEndsAfterAnAbort(t *testing.T) {
	tp := newTopic(t, 2)
	transact := func(r *kgo.Record) *kgo.Client {
		client := tp.connect(kgo.TransactionalID(newName()))
		check(client.BeginTransaction())
		check(client.ProduceSync(t.Context(), r).FirstErr())
		return client
	}
	check(transact(rec(0, 0, "committed")).EndTransaction(t.Context(), kgo.TryCommit))
	check(transact(rec(0, 0, "aborted")).EndTransaction(t.Context(), kgo.TryAbort))
	eventually(t, "the markers", func() bool { return must(tp.admin.ListCommittedOffsets(t.Context(), tp.name))[tp.name][0].Offset == 4 })
	tp.produce(rec(1, 0, "plain"))
	transact(rec(1, 0, "open"))
	wantValues(t, readAll(tp), "committed plain")
}

func TestReadStartsWhereItIsTold(t *testing.T) {
	tp := newTopic(t, 3)
	tp.produce(rec(0, 1, "a"), rec(0, 2, "b"), rec(0, 3, "c"), rec(1, 1, "d"))
	wantValues(t, readAll(tp, kafkaio.StartAt(at(2))), "b c")
	wantValues(t, readAll(tp, kafkaio.StartAt(time.Time{})), "a b c d")
	wantValues(t, readAll(tp, kafkaio.StartAtLatest()), "")
	tp.deleteBefore(0, 2)
	wantValues(t, readAll(tp), "c d")
}

func TestAnEndlessReadGoesOnAcrossCheckpointsAndIntoNewPartitions(t *testing.T) {
	tp, out := newTopic(t, 1), new(sink)
	tp.produce(rec(0, 0, "a"))
	stream(tp, out.collect)
	awaitValues(t, out, "a")
	check(must(tp.admin.CreatePartitions(t.Context(), 1, tp.name)).Error())
	tp.awaitPartitions(2)
	tp.client = tp.connect()
	tp.produce(rec(1, 0, "b"), rec(0, 0, "c"))
	awaitValues(t, out, "a b c")
}

func keyed(r kafkaio.Record) (int, string) { return 0, string(r.Value) }

func joined(_ int, next func(*string) bool) kafkaio.Record {
	var values []string
	for v := ""; next(&v); {
		values = append(values, v)
	}
	slices.Sort(values)
	return kafkaio.Record{Value: []byte(strings.Join(values, "+"))}
}

func init() {
	beam.RegisterDoFn(keyed)
	beam.RegisterDoFn(joined)
}

// byMinute outputs each minute's values when the watermark has passed it.
func (k *sink) byMinute(s beam.Scope, records beam.PCollection) {
	windowed := beam.WindowInto(s, window.NewFixedWindows(time.Minute), beam.ParDo(s, keyed, records))
	k.collect(s, beam.ParDo(s, joined, beam.GroupByKey(s, windowed)))
}

func TestAnIdlePartitionDoesNotHoldWindows(t *testing.T) {
	tp, out := newTopic(t, 3), new(sink)
	tp.produce(rec(0, 0, "a"), rec(0, 2, "c"), rec(1, 0, "b"))
	stream(tp, out.byMinute, kafkaio.IdleTimeout(time.Millisecond))
	awaitValues(t, out, "a+b")
	// Minute 2 is still open, however long every partition has been idle.
	tp.produce(rec(1, 2, "d"), rec(1, 4, "e"))
	awaitValues(t, out, "a+b c+d")
}

func TestTheSlowestPartitionHoldsWindows(t *testing.T) {
	tp, out := newTopic(t, 2), new(sink)
	tp.produce(rec(0, 0, "a"), rec(0, 2, "b"), rec(0, 9, "z"), rec(1, 2, "c"))
	stream(tp, out.byMinute, kafkaio.IdleTimeout(time.Hour))
	awaitValues(t, out, "a")
	tp.produce(rec(1, 2, "d"), rec(1, 4, "y"))
	awaitValues(t, out, "a b+c+d")
}

func TestFollowClockClosesTheLastWindow(t *testing.T) {
	tp, out := newTopic(t, 1), new(sink)
	tp.produce(rec(0, 0, "a"))
	stream(tp, out.byMinute, kafkaio.IdleTimeout(time.Millisecond), kafkaio.FollowClock())
	awaitValues(t, out, "a")
}

func minuteInValue(r kafkaio.Record) (time.Time, bool) {
	if string(r.Value) == "panic" {
		panic("no time")
	}
	minute, err := strconv.ParseInt(string(r.Value), 10, 64)
	return time.Unix(60*minute, 0), err == nil
}

var byValue = kafkaio.EventTime(minuteInValue)

func stamped(t beam.EventTime, r kafkaio.Record) kafkaio.Record {
	return kafkaio.Record{Value: fmt.Appendf(nil, "%s@%d", r.Value, t.ToTime().Unix()/60)}
}

func init() { beam.RegisterDoFn(stamped) }

func TestEventTimeReachesAWorkerInAnotherProcess(t *testing.T) {
	in, out := newTopic(t, 1), newTopic(t, 1)
	in.produce(rec(0, 0, "10"), rec(0, 0, "none"), rec(0, 0, "panic"), rec(0, 0, "999999999999999"), rec(0, 0, "5"), rec(0, 0, "none"))

	boot, started := filepath.Join(t.TempDir(), "boot"), filepath.Join(t.TempDir(), "started")
	check(os.WriteFile(boot, fmt.Appendf(nil, `#!/usr/bin/env bash
id=${1#--id=} endpoint=${2#--provision_endpoint=}
touch %q
exec %q --worker --id="${id//\'/}" --logging_endpoint="$endpoint" --control_endpoint="$endpoint"
`, started, must(os.Executable())), 0o700))
	for option, value := range map[*string]string{
		jobopts.EnvironmentType: "process", jobopts.EnvironmentConfig: fmt.Sprintf(`{"command": %q}`, boot), jobopts.WorkerBinary: boot,
	} {
		defer func(old string) { *option = old }(*option)
		*option = value
	}
	if err := onPrism(t, func(s beam.Scope) {
		records := kafkaio.Read(s, plain(), in.name, kafkaio.StopAtEnd(), byValue, kafkaio.OutOfOrder(2*time.Minute))
		kafkaio.Write(s, plain(), out.name, beam.ParDo(s, stamped, records))
	}); err != nil {
		t.Fatal(err)
	}
	must(os.Stat(started))
	if got, want := valuesOf(out.contents()), "10@10 none@8 panic@8 999999999999999@8 5@5 none@8"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEventTimeMadeLaterIsRefusedWithTheFix(t *testing.T) {
	tp := newTopic(t, 1)
	err := onPrism(t, func(s beam.Scope) {
		new(sink).collect(s, kafkaio.Read(s, plain(), tp.name, kafkaio.EventTime(minuteInValue)))
	})
	wantError(t, err, tp.name, "declare it at package level")
}

package test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/embedded"
	"github.com/weirstream/weir/kafkaio"
)

func init() { declare(recordValue, recordTime, countOne, sumRecord, failOn{}) }

func recordValue(r kafkaio.Record) string { return string(r.Value) }

// recordTime reads a value as seconds.
func recordTime(r kafkaio.Record) (time.Time, bool) {
	n, err := strconv.Atoi(string(r.Value))
	return time.Unix(int64(n), 0), err == nil
}

func countOne(kafkaio.Record) (string, int) { return "records", 1 }

func sumRecord(w beam.Window, _ string, n int) kafkaio.Record {
	return kafkaio.Record{Value: fmt.Appendf(nil, "%d before %s", n, seconds(w.MaxTimestamp()+1))}
}

func TestRecordsPassThroughUnchanged(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		in, out := j.topic("in", 1), j.topic("out", 1)
		at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
		sent := []*kgo.Record{
			{Timestamp: at},
			{Timestamp: at, Key: []byte{}, Value: []byte{}},
			{Timestamp: at, Key: []byte{0, 0xff}, Value: []byte("v"), Headers: []kgo.RecordHeader{{Key: "h"}, {Key: "h", Value: []byte{}}, {Key: "h", Value: []byte{0xff}}}},
		}
		in.write(sent...)
		kafkaio.Write(j.s, j.cluster(), out.name, beam.Reshuffle(j.s, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.StopAtEnd())))
		j.run()

		describe := func(records []*kgo.Record) map[string]int {
			texts := map[string]int{}
			for _, r := range records {
				texts[fmt.Sprintf("%d %#v %#v %#v", r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers)]++
			}
			return texts
		}
		got := out.await(3)
		for _, r := range got {
			r.Headers = append([]kgo.RecordHeader(nil), r.Headers...)
		}
		if diff := cmp.Diff(describe(sent), describe(got)); diff != "" {
			t.Errorf("(-sent +got):\n%s", diff)
		}
	})
}

func TestAWriteHashesKeysAsJavaDoesAndKeepsTheOrder(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		in, out := j.topic("in", 3), j.topic("out", 5)
		var records []*kgo.Record
		for i := range 3000 {
			r := &kgo.Record{Partition: int32(i % 3), Value: []byte(strconv.Itoa(i))}
			if i%2 == 0 {
				r.Key = []byte("key " + strconv.Itoa(i%50))
			}
			records = append(records, r)
		}
		in.write(records...)
		j.opts.MaxBundleSize = 7
		kafkaio.Write(j.s, j.cluster(), out.name, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.StopAtEnd()))
		j.run()

		java, last := kgo.StickyKeyPartitioner(nil).ForTopic(out.name), map[[2]int]int{}
		for _, r := range out.await(len(records)) {
			n, _ := strconv.Atoi(string(r.Value))
			want := n % 3
			if r.Key != nil {
				want = java.Partition(r, 5)
			}
			lane := [2]int{n % 3, int(r.Partition)}
			if before, ok := last[lane]; int(r.Partition) != want || ok && before >= n {
				t.Fatalf("%d is in partition %d after %d; want partition %d", n, r.Partition, before, want)
			}
			last[lane] = n
		}
	})
}

func TestAReadStartsWhereItIsTold(t *testing.T) {
	base := time.Now().Add(-time.Hour)
	for name, c := range map[string]struct {
		start kafkaio.ReadOption
		want  []string
	}{
		"latest":          {kafkaio.StartAtLatest(), nil},
		"a time":          {kafkaio.StartAt(base.Add(time.Minute)), []string{"1", "2"}},
		"a time too late": {kafkaio.StartAt(base.Add(time.Hour)), nil},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 4)
			in := j.topic("in", 2)
			for i := range 3 {
				in.write(&kgo.Record{Partition: int32(i % 2), Timestamp: base.Add(time.Duration(i) * time.Minute), Value: []byte(strconv.Itoa(i))})
			}
			values := beam.ParDo(j.s, recordValue, kafkaio.Read(j.s, j.cluster(), in.name, c.start, kafkaio.StopAtEnd()))
			if c.want == nil {
				j.expectEmpty(values)
			} else {
				j.expectAll(values, c.want)
			}
			j.run()
		})
	}
}

func TestAReadSeesOnlyCommittedRecordsAndEndsAfterAMarker(t *testing.T) {
	j := newJob(t, 1)
	in := j.topic("in", 1)
	producer, err := kgo.NewClient(kgo.SeedBrokers(j.broker.addr), kgo.TransactionalID(in.name), kgo.DefaultProduceTopic(in.name))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		err := errors.Join(producer.BeginTransaction(), producer.ProduceSync(t.Context(), kgo.StringRecord(fmt.Sprint(end))).FirstErr(), producer.EndTransaction(t.Context(), end))
		if err != nil {
			t.Fatal(err)
		}
	}
	j.expect(beam.ParDo(j.s, recordValue, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.StopAtEnd())), "true")
	j.run()
}

func TestWindowsCloseOverAStreamAndLateElementsAreCountedOneByOne(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		in, out := j.topic("in", 3), j.topic("out", 1) // Partition 2 stays empty.
		records := kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.EventTime(recordTime), kafkaio.OutOfOrder(0), kafkaio.IdleTimeout(100*time.Millisecond))
		counts := beam.CombinePerKey(j.s, add, fixed(j.s, 10*time.Second, beam.ParDo(j.s, countOne, records)))
		kafkaio.Write(j.s, j.cluster(), out.name, beam.ParDo(j.s, sumRecord, counts))
		in.writeText(0, "1", "2", "12")
		in.writeText(1, "3")

		stop := j.stream()
		out.awaitText("3 before 10")
		stop()

		// The restart goes on from the committed positions, with the open window.
		in.writeText(0, "4", "5", "6", "7", "no time", "25")
		stop = j.stream()
		out.awaitText("3 before 10", "2 before 20")
		j.awaitNoLag(in)
		if got := counters(stop(), "weir.runner"); got["dropped_late"] != 4 {
			t.Errorf("got %v, want 4 late elements", got)
		}
	})
}

func TestAPartitionAddedLaterIsReadFromItsBeginning(t *testing.T) {
	j := newJob(t, 4)
	in, out := j.topic("in", 1), j.topic("out", 1)
	in.writeText(0, "old")
	kafkaio.Write(j.s, j.cluster(), out.name, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.StartAtLatest()))
	defer j.stream()()
	j.awaitNoLag(in)
	eventually(t, "every slot's first commit", func() bool { return len(j.groupOffsets()[j.shuffleTopic()]) == 4 })

	in.grow(2)
	in.writeText(1, "new")
	out.awaitText("new")
}

type failOn struct{ Hook hook }

func (f *failOn) ProcessElement(ctx context.Context, r kafkaio.Record) kafkaio.Record {
	f.Hook.call(ctx, r)
	return r
}

func TestAFailedEpochLeavesNoOutputAndIsRedone(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		in, out := j.topic("in", 2), j.topic("out", 2)
		want := numberTexts(2000)
		in.writeText(0, want[:1000]...)
		in.writeText(1, want[1000:]...)
		var broken atomic.Bool
		broken.Store(true)
		step := &failOn{j.hook(func(_ context.Context, v any) {
			if broken.Load() && recordValue(v.(kafkaio.Record)) == "700" {
				panic("a bug")
			}
		})}
		kafkaio.Write(j.s, j.cluster(), out.name, beam.ParDo(j.s, step, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.StopAtEnd())))
		j.fails("a bug")

		broken.Store(false)
		j.run()
		out.writeText(0, "end")
		out.writeText(1, "end")
		out.awaitText(append(want, "end", "end")...)
	})
}

func TestADeletedPositionStopsTheJobUnlessItMayBeSkipped(t *testing.T) {
	j := newJob(t, 1)
	in, out := j.topic("in", 1), j.topic("out", 1)
	in.writeText(0, "a")
	kafkaio.Write(j.s, j.cluster(), out.name, kafkaio.Read(j.s, j.cluster(), in.name))
	stop := j.stream()
	out.awaitText("a")
	stop()

	in.writeText(0, "b", "c", "d")
	var before kadm.Offsets
	before.AddOffset(in.name, 0, 3, -1)
	if _, err := j.broker.admin.DeleteRecords(t.Context(), before); err != nil {
		t.Fatal(err)
	}
	j.fails(in.name, "partition 0", "offsets 1 to 2 were deleted", "SkipDeleted")

	j.newPipeline()
	kafkaio.Write(j.s, j.cluster(), out.name, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.SkipDeleted()))
	stop = j.stream()
	out.awaitText("a", "d")
	if got := counters(stop(), "weir.runner"); got["skipped_deleted"] != 2 {
		t.Errorf("got %v, want 2 skipped offsets", got)
	}
}

func TestAMissingTopicIsRefusedAndNotCreated(t *testing.T) {
	for _, side := range []string{"read", "write"} {
		j := newJob(t, 1)
		from, to := j.topic("there", 1).name, j.opts.ApplicationID+"-missing"
		if side == "read" {
			from, to = to, from
		}
		kafkaio.Write(j.s, j.cluster(), to, kafkaio.Read(j.s, j.cluster(), from))
		j.fails(j.opts.ApplicationID+"-missing", "does not exist")
		if topics := j.broker.topics(j.opts.ApplicationID); len(topics) != 1 {
			t.Errorf("the refused %s left %v", side, topics)
		}
	}
}

func TestAWriteToAnotherClusterNeedsAtLeastOnce(t *testing.T) {
	other, err := embedded.Start(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	j := newJob(t, 1)
	in, out := j.topic("in", 1), j.topic("out", 1) // A topic of the same name must not fool the runner.
	if err := other.CreateTopic(out.name, 1, nil); err != nil {
		t.Fatal(err)
	}
	in.writeText(0, "a")
	far := kafkaio.Cluster{BootstrapServers: []string{other.Addr()}}
	kafkaio.Write(j.s, far, out.name, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.StopAtEnd()))
	j.fails(out.name, other.Addr(), "AtLeastOnce")

	j.newPipeline()
	kafkaio.Write(j.s, far, out.name, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.StopAtEnd()), kafkaio.AtLeastOnce())
	j.run()
	if end := other.PartitionInfo(out.name, 0).HighWatermark; end != 1 {
		t.Errorf("the other cluster has %d records", end)
	}
}

func TestARecordTooLargeForItsTopicIsAClearStop(t *testing.T) {
	j := newJob(t, 1)
	in, out := j.topic("in", 1), j.topic("out", 1, "max.message.bytes", "2000")
	in.write(&kgo.Record{Value: make([]byte, 1800)}, &kgo.Record{Value: make([]byte, 1800)}, &kgo.Record{Value: make([]byte, 3000)})
	kafkaio.Write(j.s, j.cluster(), out.name, kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.StopAtEnd()))
	j.fails("too large for topic "+out.name, "max.message.bytes is 2000", "offset 2")
}

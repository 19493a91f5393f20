package recovery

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
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(showRecord{}) }

func TestRecordsPassThroughUnchanged(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
		at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
		sent := []*kgo.Record{
			{Timestamp: at},
			{Timestamp: at, Key: []byte{}, Value: []byte{}},
			{Timestamp: at, Key: []byte{0, 0xff}, Value: []byte("v"), Headers: []kgo.RecordHeader{{Key: "h"}, {Key: "h", Value: []byte{}}, {Key: "h", Value: []byte{0xff}}}},
		}
		in.Write(sent...)
		kafkaio.Write(j.S, j.Cluster(), out.Name, beam.Reshuffle(j.S, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd())))
		j.Run()

		describe := func(records []*kgo.Record) map[string]int {
			texts := map[string]int{}
			for _, r := range records {
				texts[fmt.Sprintf("%d %#v %#v %#v", r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers)]++
			}
			return texts
		}
		got := out.Await(3)
		for _, r := range got {
			r.Headers = append([]kgo.RecordHeader(nil), r.Headers...)
		}
		if diff := cmp.Diff(describe(sent), describe(got)); diff != "" {
			t.Errorf("(-sent +got):\n%s", diff)
		}
	})
}

func TestAWriteHashesKeysAsJavaDoesAndKeepsTheOrder(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		in, out := j.CreateTopic("in", 3), j.CreateTopic("out", 5)
		var records []*kgo.Record
		for i := range 3000 {
			r := &kgo.Record{Partition: int32(i % 3), Value: []byte(strconv.Itoa(i))}
			if i%2 == 0 {
				r.Key = []byte("key " + strconv.Itoa(i%50))
			}
			records = append(records, r)
		}
		in.Write(records...)
		j.Opts.MaxBundleSize = 7
		kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd()))
		j.Run()

		java, last := kgo.StickyKeyPartitioner(nil).ForTopic(out.Name), map[[2]int]int{}
		for _, r := range out.Await(len(records)) {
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
			j := harness.NewJob(t, 4)
			in := j.CreateTopic("in", 2)
			for i := range 3 {
				in.Write(&kgo.Record{Partition: int32(i % 2), Timestamp: base.Add(time.Duration(i) * time.Minute), Value: []byte(strconv.Itoa(i))})
			}
			values := beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, j.Cluster(), in.Name, c.start, kafkaio.StopAtEnd()))
			if c.want == nil {
				j.ExpectEmpty(values)
			} else {
				j.ExpectAll(values, c.want)
			}
			j.Run()
		})
	}
}

func TestAReadSeesOnlyCommittedRecordsAndEndsAfterAMarker(t *testing.T) {
	j := harness.NewJob(t, 1)
	in := j.CreateTopic("in", 1)
	producer, err := kgo.NewClient(kgo.SeedBrokers(j.Broker.Addr), kgo.TransactionalID(in.Name), kgo.DefaultProduceTopic(in.Name))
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
	j.Expect(beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd())), "true")
	j.Run()
}

func TestWindowsCloseOverAStreamAndLateElementsAreCountedOneByOne(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		in, out := j.CreateTopic("in", 3), j.CreateTopic("out", 1) // Partition 2 stays empty.
		records := kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.EventTime(steps.RecordTime), kafkaio.OutOfOrder(0), kafkaio.IdleTimeout(100*time.Millisecond))
		counts := beam.CombinePerKey(j.S, steps.Add, steps.Fixed(j.S, 10*time.Second, beam.ParDo(j.S, steps.CountOne, records)))
		kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, steps.SumRecord, counts))
		in.WriteText(0, "1", "2", "12")
		in.WriteText(1, "3")

		stop := j.Stream()
		out.AwaitText("3 before 10")
		stop()

		// The restart goes on from the committed positions, with the open window.
		in.WriteText(0, "4", "5", "6", "7", "no time", "25")
		stop = j.Stream()
		out.AwaitText("3 before 10", "2 before 20")
		j.AwaitNoLag(in)
		if got := harness.Counters(stop(), "weir.runner"); got["dropped_late"] != 4 {
			t.Errorf("got %v, want 4 late elements", got)
		}
	})
}

func TestAPartitionAddedLaterIsReadFromItsBeginning(t *testing.T) {
	j := harness.NewJob(t, 4)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	in.WriteText(0, "old")
	kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StartAtLatest()))
	defer j.Stream()()
	j.AwaitNoLag(in)
	harness.Eventually(t, "every slot's first commit", func() bool { return len(j.GroupOffsets()[j.ShuffleTopic()]) == 4 })

	addPartitions(j, in, 2)
	in.WriteText(1, "new")
	out.AwaitText("new")
}

type showRecord struct{ Hook steps.Hook }

func (f *showRecord) ProcessElement(ctx context.Context, r kafkaio.Record) kafkaio.Record {
	f.Hook.Call(ctx, r)
	return r
}

func TestAFailedEpochLeavesNoOutputAndIsRedone(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		in, out := j.CreateTopic("in", 2), j.CreateTopic("out", 2)
		want := steps.NumberTexts(2000)
		in.WriteText(0, want[:1000]...)
		in.WriteText(1, want[1000:]...)
		var broken atomic.Bool
		broken.Store(true)
		step := &showRecord{j.Hook(func(_ context.Context, v any) {
			if broken.Load() && steps.RecordValue(v.(kafkaio.Record)) == "700" {
				panic("a bug")
			}
		})}
		kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, step, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd())))
		j.Fails("a bug")

		broken.Store(false)
		j.Run()
		out.WriteText(0, "end")
		out.WriteText(1, "end")
		out.AwaitText(append(want, "end", "end")...)
	})
}

func TestADeletedPositionStopsTheJobUnlessItMayBeSkipped(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	in.WriteText(0, "a")
	kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name))
	stop := j.Stream()
	out.AwaitText("a")
	stop()

	in.WriteText(0, "b", "c", "d")
	var before kadm.Offsets
	before.AddOffset(in.Name, 0, 3, -1)
	if _, err := j.Broker.Admin.DeleteRecords(t.Context(), before); err != nil {
		t.Fatal(err)
	}
	j.Fails(in.Name, "partition 0", "offsets 1 to 2 were deleted", "SkipDeleted")

	j.NewPipeline()
	kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.SkipDeleted()))
	stop = j.Stream()
	out.AwaitText("a", "d")
	if got := harness.Counters(stop(), "weir.runner"); got["skipped_deleted"] != 2 {
		t.Errorf("got %v, want 2 skipped offsets", got)
	}
}

func TestAMissingTopicIsRefusedAndNotCreated(t *testing.T) {
	for _, side := range []string{"read", "write"} {
		j := harness.NewJob(t, 1)
		from, to := j.CreateTopic("there", 1).Name, j.Opts.ApplicationID+"-missing"
		if side == "read" {
			from, to = to, from
		}
		kafkaio.Write(j.S, j.Cluster(), to, kafkaio.Read(j.S, j.Cluster(), from))
		j.Fails(j.Opts.ApplicationID+"-missing", "does not exist")
		if topics := j.Broker.Topics(j.Opts.ApplicationID); len(topics) != 1 {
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
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1) // A topic of the same name must not fool the runner.
	if err := other.CreateTopic(out.Name, 1, nil); err != nil {
		t.Fatal(err)
	}
	in.WriteText(0, "a")
	far := kafkaio.Cluster{BootstrapServers: []string{other.Addr()}}
	kafkaio.Write(j.S, far, out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd()))
	j.Fails(out.Name, other.Addr(), "AtLeastOnce")

	j.NewPipeline()
	kafkaio.Write(j.S, far, out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd()), kafkaio.AtLeastOnce())
	j.Run()
	if end := other.PartitionInfo(out.Name, 0).HighWatermark; end != 1 {
		t.Errorf("the other cluster has %d records", end)
	}
}

func TestARecordTooLargeForItsTopicIsAClearStop(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1, "max.message.bytes", "2000")
	in.Write(&kgo.Record{Value: make([]byte, 1800)}, &kgo.Record{Value: make([]byte, 1800)}, &kgo.Record{Value: make([]byte, 3000)})
	kafkaio.Write(j.S, j.Cluster(), out.Name, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd()))
	j.Fails("too large for topic "+out.Name, "max.message.bytes is 2000", "offset 2")
}

func addPartitions(j *harness.Job, u harness.Topic, partitions int) {
	j.T.Helper()
	if _, err := j.Broker.Admin.UpdatePartitions(j.T.Context(), partitions, u.Name); err != nil {
		j.T.Fatal(err)
	}
	harness.Eventually(j.T, "the new partition", func() bool {
		j.Broker.Client.PurgeTopicsFromClient(u.Name)
		ends, err := j.Broker.Admin.ListEndOffsets(j.T.Context(), u.Name)
		return err == nil && ends.Error() == nil && len(ends[u.Name]) == partitions
	})
}

package test

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
)

// copyTopic builds a job that copies records, and shows each to see on the way.
func copyTopic(j *job, in, out userTopic, see func(ctx context.Context, record any)) {
	kafkaio.Write(j.s, j.cluster(), out.name, j.tap(kafkaio.Read(j.s, j.cluster(), in.name), see))
}

func (j *job) awaitMembers(n int) {
	eventually(j.t, fmt.Sprint(n, " members"), func() bool {
		groups, _ := j.broker.admin.DescribeGroups(j.t.Context(), j.opts.ApplicationID) // The group may not exist yet.
		g := groups[j.opts.ApplicationID]
		return g.State == "Stable" && len(g.Members) == n
	})
}

func offsetOf(t *testing.T, list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string) int64 {
	offsets, err := list(t.Context(), topic)
	if err != nil || offsets.Error() != nil {
		t.Fatalf("listing the offsets of %s: %v, %v", topic, err, offsets.Error())
	}
	return offsets[topic][0].Offset
}

func TestACopyBeyondTheParallelismWaitsAsASpareAndTakesOver(t *testing.T) {
	j := newJob(t, 1)
	in, out := j.topic("in", 1), j.topic("out", 1)
	var by sync.Map
	copyTopic(j, in, out, func(ctx context.Context, r any) { by.Store(recordValue(r.(kafkaio.Record)), ctx.Value(copyName{})) })
	ctx, stopFirst := context.WithCancel(t.Context())
	defer stopFirst()
	first := j.startCopy(named(ctx, "first"))
	j.awaitMembers(1)
	j.startCopy(named(t.Context(), "spare"))
	j.awaitMembers(2)

	in.writeText(0, "before")
	out.awaitText("before")
	stopFirst()
	if _, err := first(); err != nil {
		t.Fatal(err)
	}
	in.writeText(0, "after")
	out.awaitText("before", "after")
	for record, want := range map[string]string{"before": "first", "after": "spare"} {
		if got, _ := by.Load(record); got != want {
			t.Errorf("the copy %v took the record %q, want the copy %s", got, record, want)
		}
	}
}

func TestASlotThatIsRestoringDoesNotStallTheOthers(t *testing.T) {
	j := newJob(t, 4)
	j.createInternalTopics()
	// A restore reads up to the high watermark, so it cannot end while this transaction is open.
	blocker, err := kgo.NewClient(kgo.SeedBrokers(j.broker.addr), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.TransactionalID(j.opts.ApplicationID+"-blocker"), kgo.TransactionTimeout(2*hangLimit))
	if err == nil {
		defer blocker.Close()
		err = blocker.BeginTransaction()
	}
	if err == nil {
		err = blocker.ProduceSync(t.Context(), &kgo.Record{Topic: j.stateTopic(), Key: []byte("s"), Value: []byte("never committed")}).FirstErr()
	}
	if err != nil {
		t.Fatal(err)
	}

	in, out := j.topic("in", 4), j.topic("out", 1)
	var seen atomic.Int32
	copyTopic(j, in, out, func(context.Context, any) { seen.Add(1) })
	for partition := range 4 {
		in.writeText(partition, strconv.Itoa(partition))
	}
	stop := j.stream()
	out.await(3)
	if n := seen.Load(); n != 3 {
		t.Errorf("%d slots worked while one could not finish its restore, want 3", n)
	}
	if err := blocker.EndTransaction(t.Context(), kgo.TryAbort); err != nil {
		t.Fatal(err)
	}
	out.awaitText("0", "1", "2", "3")
	stop()
}

func TestARestartReadsOnlyTheChangelogsTail(t *testing.T) {
	j := newJob(t, 1)
	j.opts.Logger = slog.New(slog.NewTextHandler(&j.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	in, out := j.topic("in", 1), j.topic("out", 1)
	countWindows(j, in, out, unchanged)
	take := func(stateDir, record string) {
		opts := j.opts
		opts.StateDir = stateDir
		in.writeText(0, record)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			j.awaitNoLag(in)
		}()
		if _, err := j.tryWith(ctx, opts); err != nil {
			t.Fatal(err)
		}
	}
	take(j.opts.StateDir, "1")
	end := offsetOf(t, j.broker.admin.ListEndOffsets, j.stateTopic())
	take(t.TempDir(), "2")
	take(j.opts.StateDir, "15")
	stop := j.stream()
	out.awaitText("2 before 10")
	stop()

	// Of the first run's records, only the last transaction's marker is left to read.
	restores := regexp.MustCompile(`msg=restoring slot=0 from=(\d+)`).FindAllStringSubmatch(j.log.String(), 2)
	if len(restores) != 2 || restores[0][1] != "0" || restores[1][1] != fmt.Sprint(end-1) && restores[1][1] != fmt.Sprint(end) {
		t.Errorf("the restores were %q; want one from 0 in a new directory, and one from %d in the old", restores, end-1)
	}
}

func TestAStepSlowerThanBothTimeOutsRunsOnceAndCommits(t *testing.T) {
	j := newJob(t, 2)
	j.opts.SessionTimeout, j.opts.TransactionTimeout = 6*time.Second, 5*time.Second // Brokers allow no shorter session.
	var calls atomic.Int32
	j.expect(j.tap(numbers(j.s, 1), func(context.Context, any) {
		calls.Add(1)
		time.Sleep(j.opts.SessionTimeout + time.Second)
	}), "0")
	j.run()
	if log := j.log.String(); calls.Load() != 1 || strings.Contains(log, "going back") {
		t.Errorf("the step ran %d times, want once and with no failed commit", calls.Load())
	}
}

func TestConsumedShuffleRecordsAreDeleted(t *testing.T) {
	j := newJob(t, 1)
	in, out := j.topic("in", 1), j.topic("out", 1)
	kafkaio.Write(j.s, j.cluster(), out.name, beam.Reshuffle(j.s, kafkaio.Read(j.s, j.cluster(), in.name)))
	stop := j.stream()
	in.writeText(0, "1")
	out.await(1)
	end := offsetOf(t, j.broker.admin.ListEndOffsets, j.shuffleTopic())
	in.writeText(0, "2")
	eventually(t, "the deletion of the first record", func() bool { return offsetOf(t, j.broker.admin.ListStartOffsets, j.shuffleTopic()) >= end })
	stop()
}

package recovery

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestASlotThatIsRestoringDoesNotStallTheOthers(t *testing.T) {
	j := harness.NewJob(t, 4)
	createInternalTopics(j)
	// A restore reads up to the high watermark, so it cannot end while this transaction is open.
	blocker, err := kgo.NewClient(kgo.SeedBrokers(j.Broker.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.TransactionalID(j.Opts.ApplicationID+"-blocker"), kgo.TransactionTimeout(2*harness.HangLimit))
	if err == nil {
		defer blocker.Close()
		err = blocker.BeginTransaction()
	}
	if err == nil {
		err = blocker.ProduceSync(t.Context(), &kgo.Record{Topic: j.StateTopic(), Key: []byte("s"), Value: []byte("never committed")}).FirstErr()
	}
	if err != nil {
		t.Fatal(err)
	}

	in, out := j.CreateTopic("in", 4), j.CreateTopic("out", 1)
	var seen atomic.Int32
	copyTopic(j, in, out, func(context.Context, any) { seen.Add(1) })
	for partition := range 4 {
		in.WriteText(partition, strconv.Itoa(partition))
	}
	stop := j.Stream()
	out.Await(3)
	if n := seen.Load(); n != 3 {
		t.Errorf("%d slots worked while one could not finish its restore, want 3", n)
	}
	if err := blocker.EndTransaction(t.Context(), kgo.TryAbort); err != nil {
		t.Fatal(err)
	}
	out.AwaitText("0", "1", "2", "3")
	stop()
}

func TestARestartReadsOnlyTheChangelogsTail(t *testing.T) {
	j := harness.NewJob(t, 1)
	j.Opts.Logger = slog.New(slog.NewTextHandler(&j.Log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	countWindows(j, in, out, unchanged)
	take := func(stateDir, record string) {
		opts := j.Opts
		opts.StateDir = stateDir
		in.WriteText(0, record)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			j.AwaitNoLag(in)
		}()
		if _, err := j.TryWith(ctx, opts); err != nil {
			t.Fatal(err)
		}
	}
	take(j.Opts.StateDir, "1")
	end := offsetOf(t, j.Broker.Admin.ListEndOffsets, j.StateTopic())
	take(t.TempDir(), "2")
	take(j.Opts.StateDir, "15")
	stop := j.Stream()
	out.AwaitText("2 before 10")
	stop()

	// Of the first run's records, only the last transaction's marker and the note that the slot's owner has left are still to read.
	restores := regexp.MustCompile(`msg=restoring slot=0 from=(\d+)`).FindAllStringSubmatch(j.Log.String(), 2)
	if len(restores) != 2 || restores[0][1] != "0" || !slices.Contains([]string{fmt.Sprint(end - 2), fmt.Sprint(end - 1), fmt.Sprint(end)}, restores[1][1]) {
		t.Errorf("the restores were %q; want one from 0 in a new directory, and one from %d in the old", restores, end-2)
	}
}

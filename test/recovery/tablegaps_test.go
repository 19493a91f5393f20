package recovery

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/internal/harness"
)

// beginRows writes rows in a transaction, and returns the function that ends it. That is due by the test's end,
// and the broker does not time it out before the test would give up.
func (l lookups) beginRows(rows ...*kgo.Record) (end func(kgo.TransactionEndTry)) {
	l.T.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(l.Broker.Addr), kgo.TransactionalID(rand.Text()), kgo.TransactionTimeout(harness.HangLimit+5*time.Minute),
		kgo.DefaultProduceTopic(l.table.Name), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err == nil {
		l.T.Cleanup(client.Close)
		err = client.BeginTransaction()
	}
	if err == nil {
		err = client.ProduceSync(l.T.Context(), rows...).FirstErr()
	}
	if err != nil {
		l.T.Fatal(err)
	}
	end = func(how kgo.TransactionEndTry) {
		if err := client.EndTransaction(context.Background(), how); err != nil {
			l.T.Error(err)
		}
	}
	l.T.Cleanup(func() { end(kgo.TryAbort) })
	return end
}

// awaitStable waits until the broker has written the markers that take each of the table's partitions to an offset.
func (l lookups) awaitStable(offset int64) {
	harness.Eventually(l.T, "the table's last stable offsets", func() bool {
		ends, err := l.Broker.Admin.ListCommittedOffsets(l.T.Context(), l.table.Name)
		return err == nil && ends[l.table.Name][0].Offset >= offset && ends[l.table.Name][1].Offset >= offset
	})
}

func TestATableHasOnlyCommittedRowsAndDoesNotWaitForAnOpenTransaction(t *testing.T) {
	eachTableRead(t, func(j *harness.Job, run func(lookups, ...string)) {
		l := newLookups(j)
		l.beginRows(tableRows(0, 4, "committed")...)(kgo.TryCommit)
		l.beginRows(tableRows(2, 6, "aborted")...)(kgo.TryAbort)
		l.awaitStable(6)
		l.beginRows(tableRows(0, 8, "open")...)
		l.keys.WriteText(0, "0", "3", "4", "7")
		run(l, "0=committed", "3=committed", "4=", "7=")
	})
}

// The marker of the aborted transaction is behind the open one, so a reader gets nothing at all after the committed rows.
func TestATableThatEndsInAbortedRowsBeforeAnOpenTransactionIsLoaded(t *testing.T) {
	eachTableRead(t, func(j *harness.Job, run func(lookups, ...string)) {
		l := newLookups(j)
		l.table.Write(tableRows(0, 2, "committed")...)
		end := l.beginRows(tableRows(0, 4, "aborted")...)
		l.beginRows(tableRows(0, 6, "open")...)
		end(kgo.TryAbort)
		l.awaitStable(3)
		l.keys.WriteText(0, "0", "3", "4")
		run(l, "0=committed", "3=", "4=")
	})
}

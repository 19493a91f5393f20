//go:build kafka

package recovery

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
	"github.com/weirstream/weir/test/internal/harness"
)

var cleanedAtOnce = []string{"cleanup.policy", "compact", "segment.ms", "1", "min.cleanable.dirty.ratio", "0", "delete.retention.ms", "1"}

// awaitCleaner returns once the table has no record with one of the values, where the empty one is a tombstone.
// The broker closes a segment only when it appends, and drops tombstones in a later pass, so more rows are written meanwhile.
func (l lookups) awaitCleaner(write func(), gone ...string) {
	harness.Eventually(l.T, "the log cleaner", func() bool {
		write()
		left := false
		err := check.Scan(l.T.Context(), []string{l.Broker.Addr}, l.table.Name, func(r *kgo.Record) { left = left || slices.Contains(gone, string(r.Value)) })
		time.Sleep(100 * time.Millisecond)
		return err == nil && !left
	})
}

func TestATableIsLoadedAfterTheCleanerHasRun(t *testing.T) {
	// All reads share one table, since a broker's cleaner looks for work only every 15 s.
	c := newLookups(harness.NewJob(t, 1), cleanedAtOnce...)
	c.table.Write(tableRows(0, 6, "old")...)
	c.beginRows(tableRows(0, 8, "aborted")...)(kgo.TryAbort)
	c.table.Write(tableRows(0, 2, "new")...)
	c.table.Write(tableRows(2, 6, "")...)
	c.awaitCleaner(func() { c.table.Write(tableRows(100, 102, "filler")...) }, "old", "")

	eachTableRead(t, func(j *harness.Job, run func(lookups, ...string)) {
		l := newLookups(j)
		l.table = c.table
		l.keys.WriteText(0, "0", "1", "2", "7")
		run(l, "0=new", "1=new", "2=", "7=")
	})
}

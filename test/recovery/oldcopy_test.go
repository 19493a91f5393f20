//go:build !kafka

package recovery

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/test/internal/harness"
)

// deafen answers the heartbeats of the group's only member in the coordinator's place.
// The coordinator evicts it in time, and it goes on in the belief that it has its slots.
func (b billing) deafen() {
	groups, err := b.Broker.Admin.DescribeGroups(b.T.Context(), b.Opts.ApplicationID)
	if err != nil {
		b.T.Fatal(err)
	}
	member := groups[b.Opts.ApplicationID].Members[0].MemberID
	b.Broker.Fake.ControlKey(int16(kmsg.Heartbeat), func(req kmsg.Request) (kmsg.Response, error, bool) {
		b.Broker.Fake.KeepControl()
		return req.ResponseKind(), nil, req.(*kmsg.HeartbeatRequest).MemberID == member
	})
}

func TestAnOldCopyThatHasNotHeardOfItsEvictionDoesNotUndoARescale(t *testing.T) {
	t.Parallel()
	b := newBilling(t, 2)
	b.Opts.Rescale, b.Opts.SessionTimeout = true, 2*time.Second
	b.invoiceAll(1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	old := b.StartCopy(ctx)
	b.AwaitNoLag(b.in)
	b.deafen()

	// The new copy starts while the old one is still a member, as after a kill -9.
	b.Opts.Parallelism = 3
	stop := b.Stream()
	harness.Eventually(t, "the rescale", func() bool { return strings.Contains(b.Log.String(), "migrated the state") })
	stop()

	b.invoiceAll(1) // The old copy's commit is refused, so it restores its slots.
	var ended atomic.Bool
	go func() {
		_, _ = old()
		ended.Store(true)
	}()
	harness.Eventually(t, "the old copy to end or to migrate", func() bool { return ended.Load() || strings.Count(b.Log.String(), "migrated the state") > 1 })
	cancel()
	_, err := old()
	harness.RequireError(t, err, "another program has changed the application's state")
	b.requireTotals(2)
}

//go:build release

package release

import (
	"fmt"
	"strings"
	"testing"
)

// noGrace makes a build that does not wait for the release to come back. Only a released member then keeps its slots from relaying.
var noGrace = map[string][2]string{"../../internal/app/policy/relay.go": {"upgradeGrace = 10 * time.Minute", "upgradeGrace = 0"}}

func TestManySlotsRelayOnlyOnceTheLastReleasedCopyHasGone(t *testing.T) {
	t.Parallel()
	eager, a := changedProgram(t, noGrace), newApplication(t)
	a.slots = 18
	old := a.start(released, t.TempDir())
	a.feed(30)
	a.settle()

	// The first minute closes on marks that go from every slot to every slot, between the two kinds of copy.
	next := a.start(eager, t.TempDir())
	a.awaitOwners(old, next)
	a.feed(stopSecond)
	a.settle()
	a.awaitOwners(old, next)
	a.requireOpenToTheRelease()

	// The windows, sessions and timers that are open in the release's slots close on relayed ones.
	a.stop(old)
	a.await(func() error {
		if _, relaying := a.written(); len(relaying) < a.slots {
			return fmt.Errorf("only %d of %d slots relay", len(relaying), a.slots)
		}
		return nil
	})
	a.feed(endSecond)
	a.settle()
	a.requireMetrics(a.stop(next))
	a.requireOutput()

	if log, err := a.launch(released, t.TempDir()).awaitEnd(); err == nil || !strings.Contains(log, "format version 2") {
		t.Errorf("the release has ended with %v on slots that relay", err)
	}
	a.requireOutput()
}

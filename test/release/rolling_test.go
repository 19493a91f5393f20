//go:build release

package release

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/wire"
)

// replace stops a copy while input arrives, and starts the current build in its directory. The
// other copy must meanwhile give all the output that is due, so the application never stops.
func (a *application) replace(p *process, stateDir string, other *process) *process {
	a.t.Helper()
	a.feed(a.model.now + 10)
	a.stop(p)
	a.feed(a.model.now + 10)
	a.settle()

	next := a.start(current, stateDir, "--weir_standbys=1")
	a.feed(a.model.now + 10)
	a.awaitOwners(other, next)
	a.feed(a.model.now + 10)
	a.settle()
	return next
}

// standbys counts the slots that a current copy follows. Only a current leader tells it to follow any.
func (a *application) standbys(p *process) int {
	series := p.prometheus()
	of := func(state string) float64 {
		return series[fmt.Sprintf("weir_followed_slots{application=%q,state=%q}", a.id, state)]
	}
	return int(of("warm") + of("warming"))
}

func (a *application) awaitStandbys(p *process, want int) {
	a.t.Helper()
	a.await(func() error {
		if got := a.standbys(p); got != want {
			return fmt.Errorf("the %s copy follows %d slots, and should follow %d", p.name, got, want)
		}
		return nil
	})
}

// finishOn stops one of the two copies, and has the last finish the work.
func (a *application) finishOn(last, other *process) {
	a.t.Helper()
	a.stop(other)
	a.feed(endSecond)
	a.settle()
	a.requireMetrics(a.stop(last))
	a.requireOutput()
	a.requireOpenToTheRelease()
}

// written returns the newest version that any manifest has had, and the slots that have stored that they relay.
func (a *application) written() (version int, relaying map[int32]bool) {
	a.t.Helper()
	relaying = map[int32]bool{}
	for _, r := range a.broker.read(a.id + "-state") {
		value, err := wire.ParseChange(r.Key, r.Value)
		check(a.t, err)
		if bytes.Equal(r.Key, wire.ManifestKey()) {
			manifest, err := wire.ParseManifest(value)
			check(a.t, err)
			version = max(version, manifest.Version)
		} else if bytes.Equal(r.Key, wire.SlotKey()) && wire.Relays(value) {
			relaying[r.Partition] = true
		}
	}
	return version, relaying
}

// requireOpenToTheRelease fails if there was ever a commit after which a released copy would have refused a slot.
func (a *application) requireOpenToTheRelease() {
	a.t.Helper()
	if version, relaying := a.written(); version != 1 || len(relaying) > 0 {
		a.t.Fatalf("a manifest has had version %d, and %d slots relay", version, len(relaying))
	}
}

// The first member of a group is its leader until it leaves.
func TestTheCheckoutReplacesAReleaseCopyByCopyUnderAReleasedLeader(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	firstDir, secondDir := t.TempDir(), t.TempDir()
	first := a.start(released, firstDir)
	a.feed(20)
	a.settle()
	second := a.start(released, secondDir)
	a.feed(30)
	a.awaitOwners(first, second)

	second = a.replace(second, secondDir, first)
	a.awaitStandbys(second, 0)
	first = a.replace(first, firstDir, second)
	a.awaitStandbys(first, slots/2)
	a.awaitStandbys(second, slots/2)
	a.finishOn(first, second)
}

func TestTheCheckoutReplacesAReleaseCopyByCopyUnderACurrentLeader(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	dir := t.TempDir()
	old := a.start(released, dir)
	a.feed(30)
	a.settle()
	// Its step is so slow that it would have a backlog when the first minute closes.
	leader := a.start(current, t.TempDir(), "--weir_standbys=1", "--slowness=25ms")
	a.awaitOwners(old, leader)
	// A restart of the released copy leaves the current one as the leader.
	a.stop(old)
	a.awaitOwners(leader)
	old = a.start(released, dir)
	a.feed(70)
	a.awaitOwners(old, leader)
	a.awaitStandbys(leader, slots/2)
	a.settle()

	a.finishOn(leader, a.replace(old, dir, leader))
}

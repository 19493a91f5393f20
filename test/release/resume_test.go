//go:build release

package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	// At stopSecond the first minute has closed, and the second minute, some sessions and some timers are open.
	stopSecond = 90
	// At endSecond every window has closed and every event-time timer has fired.
	endSecond = 1000
)

// leftBehind is what a test knows of a released copy that has stopped.
type leftBehind struct {
	stateDir string
	series   []string
	// changelog has the end of each partition of the state topic.
	changelog []int64
}

func (a *application) runReleaseToMidWindow() leftBehind {
	a.t.Helper()
	left := leftBehind{stateDir: a.t.TempDir()}
	p := a.start(released, left.stateDir)
	a.feed(stopSecond)
	a.settle()
	left.series = slices.Collect(maps.Keys(p.prometheus()))
	a.requireMetrics(a.stop(p))
	a.requireOutput()
	left.changelog = slices.Collect(maps.Values(a.broker.ends(a.id + "-state")))
	return left
}

// resume runs the current build to the end, and returns how many offsets of the state topic it read at its start.
func (a *application) resume(left leftBehind, stateDir string) (restored int64) {
	a.t.Helper()
	p := a.start(current, stateDir)
	a.feed(endSecond)
	a.settle()
	a.await(func() error {
		if lost := without(left.series, slices.Collect(maps.Keys(p.prometheus()))); len(lost) > 0 {
			return fmt.Errorf("these Prometheus series of the release are gone:\n%s", strings.Join(lost, "\n"))
		}
		return nil
	})
	offsets, found := p.prometheus()[fmt.Sprintf("weir_restored_offsets_total{application=%q}", a.id)]
	if !found {
		a.t.Fatal("there is no count of restored offsets")
	}
	a.requireMetrics(a.stop(p))
	a.requireOutput()
	return int64(offsets)
}

// requireMetrics fails unless each metric has counted all the input so far. One whose
// step had been renamed would have its count in two parts, each under a step of its own.
func (a *application) requireMetrics(got []string) {
	a.t.Helper()
	if diff := cmp.Diff(a.model.metrics(), got); diff != "" {
		a.t.Errorf("metrics at second %d (-want +got):\n%s", a.model.now, diff)
	}
}

func TestTheCheckoutResumesAReleaseFromItsStateDirectory(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	left := a.runReleaseToMidWindow()
	// A slot that rebuilt its store would read its whole partition.
	if restored, least := a.resume(left, left.stateDir), slices.Min(left.changelog); restored >= least {
		t.Errorf("it read %d offsets of a state topic whose partitions have %v, so it did not reuse the directory", restored, left.changelog)
	}
}

func TestTheCheckoutResumesAReleaseFromKafkaAlone(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	left := a.runReleaseToMidWindow()
	var all int64
	for _, end := range left.changelog {
		all += end
	}
	if restored := a.resume(left, t.TempDir()); restored < all {
		t.Errorf("it reports having read only %d of the state topic's %d offsets", restored, all)
	}
}

func TestAReleasedAndACurrentCopyShareAnApplication(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	old := a.start(released, t.TempDir())
	a.feed(30)
	a.settle()

	next := a.start(current, t.TempDir())
	a.awaitOwners(old, next)
	// Each copy now reads the other's shuffle records and watermarks, and a minute closes.
	a.feed(stopSecond)
	a.settle()
	a.awaitOwners(old, next)

	a.stop(old)
	a.feed(endSecond)
	a.settle()
	a.requireMetrics(a.stop(next))
	a.requireOutput()
}

// awaitOwners waits until the copies have an equal share of the slots.
func (a *application) awaitOwners(copies ...*process) {
	a.t.Helper()
	want := map[int]int{}
	for _, p := range copies {
		want[p.cmd.Process.Pid] = a.slots / len(copies)
	}
	a.await(func() error {
		got := map[int]int{}
		for _, p := range a.status(current).Processes {
			got[p.PID] = len(p.Slots)
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the number of slots by process id is %v, and should be %v", got, want)
		}
		return nil
	})
}

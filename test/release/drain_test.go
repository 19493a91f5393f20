//go:build release

package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func (a *application) drain(more ...string) (string, error) {
	return output(current.weir, append([]string{"app", "drain", "--yes", "--application-id", a.id, "--bootstrap-servers", a.broker.addr}, more...)...)
}

func (a *application) requireRefusedDrain() {
	a.t.Helper()
	if _, err := a.drain("--no-wait"); err == nil || !strings.Contains(err.Error(), "a release of Weir that cannot drain") {
		a.t.Fatalf("the drain of a released application gave %v", err)
	}
}

// awaitEnd returns the log of a copy that ends by itself.
func (p *process) awaitEnd() (log string, err error) {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(hangLimit):
		p.t.Fatalf("the %s program does not end", p.name)
	}
	return p.contents(p.stderr), p.err
}

func TestAReleaseIsNotDrainedAndRefusesADrainThatWasRequestedOfALaterOne(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	p := a.start(released, t.TempDir())
	a.feed(stopSecond)
	a.settle()
	a.requireRefusedDrain()
	a.stop(p)
	a.requireRefusedDrain()

	p = a.start(current, t.TempDir())
	a.feed(endSecond)
	a.settle()
	a.stop(p)
	_, err := a.drain("--no-wait")
	check(t, err)

	if log, err := a.launch(released, t.TempDir()).awaitEnd(); err == nil || !strings.Contains(log, "format version 2") {
		t.Fatalf("the release ended with %v, and should have refused the request", err)
	}
	if _, err := a.launch(current, t.TempDir()).awaitEnd(); err != nil || a.status(current).State != "finished" {
		t.Fatalf("the checkout ended with %v, and should have drained", err)
	}
	// All else was due before the drain.
	var fired []string
	for user := range users {
		fired = append(fired, fmt.Sprintf("alarm u%d: nextYear", user))
	}
	if missing, surplus := a.compareOutput(); len(missing) > 0 || !slices.Equal(surplus, fired) {
		t.Errorf("the output lacks %q, and the drain has added %q", missing, surplus)
	}
}

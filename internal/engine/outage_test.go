package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// arrival is an element that reaches the step at a second.
type arrival struct {
	at   window.Time
	name byte
}

func arriving(at window.Time, names string) (all []arrival) {
	for _, name := range []byte(names) {
		all = append(all, arrival{at, name})
	}
	return all
}

// playOutage runs a policy for ten minutes. A capital letter always fails, a digit fails for good, and all fail
// while down says so. It tells when the step paused ("["), went on ("]"), succeeded ("+") and gave up ("!").
func playOutage(input []arrival, down func(second window.Time, calls int) bool) (story string, calls int) {
	o := newOutage(&plan.Outage{After: 3, First: time.Second, Longest: 8 * time.Second})
	o.start(0)
	var events []string
	for second := range window.Time(600) {
		now, said := second*1000, ""
		for {
			hasFresh, wasPaused := len(input) > 0 && input[0].at <= second, o.paused
			index, try, due := o.next(now, hasFresh)
			var name byte
			if hasFresh && o.admits() {
				index, name, input, try.Last = fresh, input[0].name, input[1:], false
			} else if due {
				name = byte(o.aside[index].Run)
			} else {
				break
			}
			calls++
			switch failsForGood := name <= '9'; {
			case name >= 'a' && !down(second, calls):
				o.succeeded(index, now)
				said += "+" + string(name)
			case index == fresh && failsForGood:
				said += "!" + string(name)
			case index == fresh:
				o.add(wire.Aside{Run: uint64(name)}, now)
			case try.Last:
				o.remove(index)
				said += "!" + string(name)
			default:
				o.failed(index, try.Earlier+1, now)
			}
			if o.paused != wasPaused {
				said += map[bool]string{true: "[", false: "]"}[o.paused]
			}
		}
		if said != "" {
			events = append(events, fmt.Sprintf("%d%s", second, said))
		}
	}
	return strings.Join(events, " "), calls
}

func TestAnOutageIsToldFromBadElements(t *testing.T) {
	until := func(end window.Time) func(window.Time, int) bool {
		return func(second window.Time, _ int) bool { return second < end }
	}
	for _, c := range []struct {
		name  string
		input []arrival
		down  func(second window.Time, calls int) bool
		want  string
	}{
		{"probes back off, and the order is kept", arriving(0, "abcdefghij"), until(10), "0[ 15+a]+b+c+d+e+f+g+h+i+j"},
		{"a pause gives up on nothing", arriving(0, "abcd"), until(500), "0[ 503+a]+b+c+d"},
		{"a blip is no pause", arriving(0, "ab"), until(2), "3+a+b"},
		{"a bad element does not pause", arriving(0, "aXbc"), until(0), "0+a+b+c 8!X"},
		{"nor do scattered ones", arriving(0, "XaYbZc"), until(0), "0+a+b+c 8!X!Y!Z"},
		{"a last bad element has two minutes", arriving(0, "aX"), until(0), "0+a 120!X"},
		{"its time starts when it is overtaken", append(arriving(0, "X"), arriving(50, "a")...), until(0), "50+a 58!X"},
		{"each fresh failure restarts the two minutes", append(arriving(0, "a"), arriving(100, "b")...), until(200), "201+a+b"},
		{"bad elements in a row end their pause", arriving(0, "VWXYZab"), until(0), "0[ 7+a]+b 15!V!W!X!Y!Z"},
		{"a bad element does not prolong an outage", arriving(0, "Xabc"), until(10), "0[ 15+c]+a+b 23!X"},
		{"bad elements at the very end cannot be told from one", arriving(0, "aXYZ"), until(0), "0+a["},
		{"a failure for good is no evidence", arriving(0, "a1b2c3d"), until(2), "0!1!2[ 1!3 3+a]+b+c+d"},
		{"a pause does not use up an element's time", append(arriving(0, "Xa"), arriving(2, "bcd")...),
			func(second window.Time, _ int) bool { return second >= 2 && second < 30 }, "0+a 2[ 33+b]+c+d 39!X"},
		{"a dependency that goes down again pauses again", arriving(0, "abcde"),
			func(second window.Time, calls int) bool { return second < 400 && calls != 8 }, "0[ 7+a][ 406+b]+c+d+e"},
	} {
		if got, _ := playOutage(c.input, c.down); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// restarted returns the policy of the slot's next owner, a second later.
func restarted(o *outage, policy plan.Outage) *outage {
	var stored wire.Backlog
	o.store(&stored)
	next := newOutage(&policy)
	next.restore(stored)
	next.start(1000)
	return &next
}

func TestARestartEndsAPauseOnlyWithAHigherThreshold(t *testing.T) {
	policy := plan.Outage{After: 3, First: time.Second, Longest: time.Minute}
	o := newOutage(&policy)
	o.start(0)
	for range policy.After {
		o.add(wire.Aside{}, 0)
	}
	o.remove(0) // A probe has failed for good.
	if !restarted(&o, policy).paused {
		t.Error("a restart has ended the pause")
	}
	if policy.After++; restarted(&o, policy).paused {
		t.Error("a higher threshold has not ended the pause")
	}
}

func TestARestartDoesNotUseUpALongBackOff(t *testing.T) {
	policy := plan.Outage{After: 3, First: 2 * time.Minute, Longest: 2 * time.Minute}
	o := newOutage(&policy)
	o.start(0)
	o.add(wire.Aside{}, 0)
	if _, try, due := restarted(&o, policy).next(1000, false); !due || try.Last {
		t.Errorf("a second after its first failure the element is due (%t) for %+v", due, try)
	}
}

func TestAProbeMakesAtMostTwoCalls(t *testing.T) {
	// Three calls cause the pause. The probes are at 1, 3 and 7 s, and then every 8 s.
	const want = 3 + 2*(3+(599-7)/8)
	if _, calls := playOutage(arriving(0, strings.Repeat("a", 500)), func(window.Time, int) bool { return true }); calls != want {
		t.Errorf("got %d calls, want %d", calls, want)
	}
}

//go:build browser

package operations

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
)

// A real run shows these states only for a moment or by chance, so the page's modules get them as data.

func TestThePageJudgesThePaceByTheLag(t *testing.T) {
	p := openStatusPage(harness.NewJob(t, 1))
	for _, c := range []struct {
		want string
		rate float64
		lag  func(second int64) int64
	}{
		{"The lag is not known", 100, nil},
		{"Keeping up", 0, func(int64) int64 { return 0 }},
		{"Keeping up", 1000, func(s int64) int64 { return 500 + s%2*1000 }},
		{"Keeping up", 0.1, func(s int64) int64 { return s / 59 }},
		{"Catching up", 1000, func(s int64) int64 { return 100_000 - 500*s }},
		{"Falling behind", 1000, func(s int64) int64 { return 500 * s }},
		{"Behind, and not gaining", 1000, func(s int64) int64 { return 100_000 + s%2*1000 }},
		{"Not reading", 0, func(int64) int64 { return 7 }},
	} {
		status := monitor.Status{Phase: monitor.Running}
		for second := range int64(60) {
			sample := monitor.Sample{At: 1000 * second, Rate: c.rate}
			if c.lag != nil {
				sample.Lag = new(c.lag(second))
			}
			status.History = append(status.History, sample)
		}
		if got := page.Evaluate[string](p, `async status => (await import("./assets/pace.js")).pace(status).verdict`, status); got != c.want {
			t.Errorf("at %v records a second, the verdict is %q, want %q", c.rate, got, c.want)
		}
	}
}

func TestThePageGivesThePresentGrowthOfTheLag(t *testing.T) {
	p := openStatusPage(harness.NewJob(t, 1))
	// A slot has stopped so many seconds ago, and the lag is measured every two.
	for _, ago := range []int64{6, 10, 25} {
		status := monitor.Status{Phase: monitor.Running}
		for second := range int64(60) {
			measured := second / 2 * 2
			status.History = append(status.History, monitor.Sample{At: 1000 * second, Rate: 100, Lag: new(20 + 200*max(measured-60+ago, 0)), LagAt: 1000*measured + 1})
		}
		if got := page.Evaluate[string](p, `async status => (await import("./assets/pace.js")).pace(status).detail`, status); !strings.HasSuffix(got, "grows by 200/s.") {
			t.Errorf("after %d s the page says %q", ago, got)
		}
	}
}

func TestThePageShowsAMigrationALoadingTableParkedElementsAndWhatItLacks(t *testing.T) {
	unknown := monitor.Watermark{State: "unknown"}
	var status atomic.Pointer[monitor.Status]
	status.Store(&monitor.Status{
		Phase: monitor.Starting, Slots: []monitor.Slot{{State: monitor.Unowned, Watermark: unknown}}, Uncounted: []int{0},
		Copies: []monitor.Copy{{Name: "node-a", Local: true}, {Name: "node-b", Migration: &wire.Migration{Stage: "rewriting", Done: 0.25, Entries: 1200}}},
	})
	mux := http.NewServeMux()
	mux.Handle("/", runner.NewMonitor())
	mux.HandleFunc("/status.json", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(status.Load()) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p := page.OpenTab(t, server.URL+"/")
	p.AwaitText("#notices", "node-b migrates the state. It is rewriting it:  25%, 1,200 entries.")
	p.AwaitText("#pace .verdict", "Migrating the state")
	p.AwaitText("#failing.quiet .verdict", "Not known")

	status.Store(&monitor.Status{
		Phase: monitor.Running, Uncounted: []int{1}, Unheard: []int{1},
		Steps: []monitor.Step{
			{Name: "Customers", Kind: "source", Table: "customers", LoadingSlots: 1, Watermark: unknown},
			{Name: "Charge", Kind: "stateful", StepTotals: wire.StepTotals{Records: 9, Parked: 3, TroubleCounts: wire.TroubleCounts{Convictions: 1}}, Watermark: unknown},
		},
		Slots: []monitor.Slot{
			{State: monitor.Working, Watermark: unknown, Followers: []monitor.Follower{{Copy: "node-b", FollowedSlot: wire.FollowedSlot{CaughtUp: true}}}},
			{State: monitor.Unknown, Watermark: unknown},
		},
		Sources: []monitor.Source{{Topic: "customers", Lag: new(int64(5000))}},
		Letters: []monitor.Letters{{Topic: "dlq", Pending: new(int64(12))}},
	})
	p.AwaitText("#pace", ".*Loading a table.*1 slot waits for the table Customers, with 5,000 records to read.*")
	p.AwaitText("#failing", ".*Charge: 3 elements parked, 1 conviction12 letters pending in dlq.The counts of 1 of 2 slots are not known.")
	p.AwaitText("#slots .badge.good", "warm standby")
	p.AwaitText(p.Step("Charge")+" .line:nth-child(2)", `\?/s · ≥ 9 total\? failed`)
}

func TestThePageShowsOwnersAndRestoreProgress(t *testing.T) {
	p := openStatusPage(harness.NewJob(t, 1))
	unknown := monitor.Watermark{State: "unknown"}
	page.Evaluate[bool](p, `async status => {
		const [{render}, {slots}] = await Promise.all([import("./assets/dom.js"), import("./assets/tables.js")]);
		render(document.body.appendChild(Object.assign(document.createElement("div"), {id: "trial"})), slots(status));
		return true;
	}`, monitor.Status{Now: 5000, Slots: []monitor.Slot{
		{Owner: "node-a", Local: true, State: "restoring", Restored: 250, ToRestore: 1000, Watermark: unknown},
		{Owner: "node-b", State: "paused", InboxLag: new(int64(12345)), Watermark: monitor.Watermark{State: "at", At: 60_000}, LastCommit: 3000},
		{State: "unowned", Watermark: unknown},
	}})
	p.AwaitText("#trial tr", `0node-a \(here\)restoring 250 of 1,000unknownunknown–`)
	p.AwaitText("#trial tr", `1node-bpaused1970-01-01 00:01:0012,3452s ago`)
	p.AwaitText("#trial tr", `2–unownedunknownunknown–`)
	if got := page.Evaluate[float64](p, `() => document.querySelector("#trial progress").position`); got != 0.25 {
		t.Errorf("the bar is at %v, want 0.25", got)
	}
}

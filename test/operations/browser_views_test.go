//go:build browser

package operations

import (
	"testing"

	"github.com/weirstream/weir/internal/status/monitor"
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
		if got := page.Evaluate[string](p, `async status => (await import("./assets/diagnose.js")).pace(status).verdict`, status); got != c.want {
			t.Errorf("at %v records a second, the verdict is %q, want %q", c.rate, got, c.want)
		}
	}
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
		{Owner: "node-b", State: "paused", InboxLag: 12345, Watermark: monitor.Watermark{State: "at", At: 60_000}, LastCommit: 3000},
		{State: "unowned", Watermark: unknown},
	}})
	p.AwaitText("#trial tr", `0node-a \(here\)restoring 250 of 1,000unknown0–`)
	p.AwaitText("#trial tr", `1node-bpaused1970-01-01 00:01:0012,3452s ago`)
	p.AwaitText("#trial tr", `2–unownedunknown0–`)
	if got := page.Evaluate[float64](p, `() => document.querySelector("#trial progress").position`); got != 0.25 {
		t.Errorf("the bar is at %v, want 0.25", got)
	}
}

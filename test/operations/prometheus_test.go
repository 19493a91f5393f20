package operations

import (
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestPrometheusGetsTheCountsUnderItsConventions(t *testing.T) {
	j := harness.NewJob(t, 4)
	w := attachMonitor(j)
	page.CheckedNumbers(j)
	late := j.Play(script.Arrive(1, "a", 1), script.WatermarkTo(20), script.Arrive(2, "a", 2, 3))
	beam.GroupByKey(j.S.Scope("Late"), steps.Fixed(j.S, 10*time.Second, late))
	steps.Tap(j.S.Scope("Own"), steps.Numbers(j.S, 4), j.Hook(func(ctx context.Context, v any) {
		beam.NewCounter("shop", "seen \xff\n\"").Inc(ctx, 2)
		beam.NewDistribution("shop", "size").Update(ctx, int64(v.(int)))
		beam.NewGauge("shop", "level").Set(ctx, 7)
	}))
	j.Run()

	got := w.series()
	for name, want := range map[string]float64{
		`weir_step_records_total{step="Check"}`:   20,
		`weir_step_failures_total{step="Check"}`:  8,
		`weir_step_late_drops_total{step="Late"}`: 2,
		`weir_slots{state="finished"}`:            4,
		`weir_commit_duration_seconds_count{}`:    max(got[`weir_commits_total{}`], 1),

		`weir_user_increments_total{name="\"seen \\xff\\n\\\"\"",namespace="shop",step="Own/steps.tapFn"}`: 8,
		`weir_user_observations_sum{name="size",namespace="shop",step="Own/steps.tapFn"}`:                  6,
		`weir_user_value{name="level",namespace="shop",step="Own/steps.tapFn"}`:                            7,
	} {
		if got[name] != want {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
	_, body := w.get("/metrics")
	if problems, err := promlint.New(strings.NewReader(body)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("Prometheus's linter says %v, %v", problems, err)
	}
}

// promtool checks the rules against series that the rules' own tests make up. This checks that a pipeline has those.
func TestTheAlertRulesNameOnlySeriesThatAreExported(t *testing.T) {
	rules, err := os.ReadFile("../../monitoring/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	j := harness.NewJob(t, 2)
	j.Opts.StuckLimit = time.Second
	in, w := j.CreateTopic("in", 2), attachMonitor(j)
	release := hangingCharge(j, in, laterByValue(time.Hour))
	defer j.Stream()()
	defer release()
	w.await("the lag", func(s monitor.Status) bool { return s.LagUnknown == "" && len(s.Sources) == 2 })
	in.WriteText(0, "hang")
	w.await("a long call", func(s monitor.Status) bool { return len(s.Calls) == 1 })

	_, exported := w.get("/metrics")
	names := regexp.MustCompile(`[\s(](weir_\w+)`).FindAllSubmatch(rules, -1)
	for _, name := range append(names, [][]byte{1: []byte("weir_source_lag_records")}, [][]byte{1: []byte("weir_inbox_lag_records")}) {
		if name := string(name[1]); !strings.HasPrefix(name, "weir_dlq_") && !strings.Contains(exported, "\n"+name+"{") {
			t.Errorf("no series is called %s", name)
		}
	}
	if len(names) == 0 {
		t.Error("the rules name no series")
	}
}

func TestABeamCounterCanGoDownAndSoIsNoPrometheusCounter(t *testing.T) {
	j := harness.NewJob(t, 1)
	w := attachMonitor(j)
	steps.Tap(j.S.Scope("Own"), steps.Numbers(j.S, 4), j.Hook(func(ctx context.Context, _ any) { beam.NewCounter("shop", "stock").Dec(ctx, 2) }))
	j.Run()

	_, body := w.get("/metrics")
	got := w.series()[`weir_user_increments_total{name="stock",namespace="shop",step="Own/steps.tapFn"}`]
	if got != -8 || !strings.Contains(body, "# TYPE weir_user_increments_total untyped\n") {
		t.Errorf("got %v, want -8 without a type:\n%s", got, body)
	}
}

func TestUsersMetricsMakeABoundedNumberOfSeries(t *testing.T) {
	j := harness.NewJob(t, 4)
	w := attachMonitor(j)
	j.ExpectAll(steps.Numbers(j.S, 1200), steps.NumberTexts(1200))
	j.Run()
	all, users := w.series(), 0
	for name := range all {
		if strings.HasPrefix(name, "weir_user_increments_total") {
			users++
		}
	}
	if omitted := all["weir_user_series_omitted{}"]; users != 1000 || omitted != 200 {
		t.Errorf("%d series and %v omitted, want 1000 and 200", users, omitted)
	}
}

func TestAPortAloneServesOnLoopbackReadOnlyAndOnlyWhileTheJobRuns(t *testing.T) {
	for port, profiles := range map[string]bool{"0": false, ":0": true} {
		j := harness.NewJob(t, 1)
		j.Opts.HTTP, j.Opts.Pprof = port, profiles
		var address string
		var got []int
		j.Tap(steps.Numbers(j.S, 1), func(context.Context, any) {
			if m := page.Address.FindStringSubmatch(j.Log.String()); m != nil {
				address = m[1]
			}
			for _, r := range [][3]string{
				{"GET", "/", ""}, {"GET", "/metrics", "localhost"}, {"POST", "/status.json", ""}, {"GET", "/status.json", "shop.example"},
				{"GET", "/assets/..%2fweb.go", ""}, {"GET", "/debug/pprof/heap", ""}, {"GET", "/debug/pprof/profile?seconds=0.01", ""},
			} {
				code, _ := page.Fetch(t, r[0], address, r[1], r[2])
				got = append(got, code)
			}
		})
		j.Run()
		want := map[bool]string{false: "[200 200 405 421 404 404 404]", true: "[200 200 405 421 404 200 200]"}[profiles]
		if fmt.Sprint(got) != want {
			t.Errorf("with --weir_http %s the answers were %v, want %s", port, got, want)
		}
		if conn, err := net.Dial("tcp", address); err == nil {
			t.Errorf("%s is still open (%v)", address, conn.Close())
		}
	}
}

func TestAnAddressThatCannotBeServedIsRefusedBeforeAnyWork(t *testing.T) {
	j := harness.NewJob(t, 1)
	steps.Numbers(j.S, 1)
	for _, address := range []string{j.Broker.Addr, "99999", "nonsense"} {
		j.Opts.HTTP = address
		j.Fails("--weir_http", "give a free port")
	}
	j.Opts.HTTP, j.Opts.Pprof = "", true
	j.Fails("--weir_pprof", "--weir_http")
	if topics := j.Broker.Topics(j.Opts.ApplicationID); len(topics) > 0 {
		t.Errorf("the refused job created %v", topics)
	}
}

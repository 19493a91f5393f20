package test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

var applicationLabel = regexp.MustCompile(`application="[^"]*",?`)

// series returns Weir's own series, without their application label.
func (w watcher) series() map[string]float64 {
	w.t.Helper()
	_, body := w.get("/metrics")
	all := map[string]float64{}
	for line := range strings.Lines(body) {
		if cut := strings.LastIndexByte(line, ' '); strings.HasPrefix(line, "weir_") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			if err != nil {
				w.t.Fatal(err)
			}
			all[applicationLabel.ReplaceAllString(line[:cut], "")] = value
		}
	}
	return all
}

func TestPrometheusGetsTheCountsUnderItsConventions(t *testing.T) {
	j := newJob(t, 4)
	w := j.monitor()
	checkedNumbers(j)
	late := j.play(arrive(1, "a", 1), watermarkTo(20), arrive(2, "a", 2, 3))
	beam.GroupByKey(j.s.Scope("Late"), fixed(j.s, 10*time.Second, late))
	beam.ParDo(j.s.Scope("Own"), &tapFn{Hook: j.hook(func(ctx context.Context, v any) {
		beam.NewCounter("shop", "seen \xff\n\"").Inc(ctx, 2)
		beam.NewDistribution("shop", "size").Update(ctx, int64(v.(int)))
		beam.NewGauge("shop", "level").Set(ctx, 7)
	})}, numbers(j.s, 4))
	j.run()

	got := w.series()
	for name, want := range map[string]float64{
		`weir_step_records_total{step="Check"}`:   20,
		`weir_step_failures_total{step="Check"}`:  8,
		`weir_step_late_drops_total{step="Late"}`: 2,
		`weir_slots{state="finished"}`:            4,
		`weir_commit_duration_seconds_count{}`:    max(got[`weir_commits_total{}`], 1),

		`weir_user_increments_total{name="\"seen \\xff\\n\\\"\"",namespace="shop",step="Own/test.tapFn"}`: 8,
		`weir_user_observations_sum{name="size",namespace="shop",step="Own/test.tapFn"}`:                  6,
		`weir_user_value{name="level",namespace="shop",step="Own/test.tapFn"}`:                            7,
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

func TestUsersMetricsMakeABoundedNumberOfSeries(t *testing.T) {
	j := newJob(t, 4)
	w := j.monitor()
	j.expectAll(numbers(j.s, 1200), numberTexts(1200))
	j.run()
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

var pageURL = regexp.MustCompile(`url=http://(127\.0\.0\.1:\d+)/`)

func fetch(t *testing.T, method, address, path, host string) (int, string) {
	request, _ := http.NewRequestWithContext(t.Context(), method, "http://"+address+path, nil)
	request.Host, request.Close = host, true
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer answer.Body.Close()
	body, _ := io.ReadAll(answer.Body)
	return answer.StatusCode, string(body)
}

func TestAPortAloneServesOnLoopbackReadOnlyAndOnlyWhileTheJobRuns(t *testing.T) {
	for port, profiles := range map[string]bool{"0": false, ":0": true} {
		j := newJob(t, 1)
		j.opts.HTTP, j.opts.Pprof = port, profiles
		var address string
		var got []int
		j.tap(numbers(j.s, 1), func(context.Context, any) {
			if m := pageURL.FindStringSubmatch(j.log.String()); m != nil {
				address = m[1]
			}
			for _, r := range [][3]string{
				{"GET", "/", ""}, {"GET", "/metrics", "localhost"}, {"POST", "/status.json", ""}, {"GET", "/status.json", "shop.example"},
				{"GET", "/assets/..%2fweb.go", ""}, {"GET", "/debug/pprof/heap", ""}, {"GET", "/debug/pprof/profile?seconds=0.01", ""},
			} {
				code, _ := fetch(t, r[0], address, r[1], r[2])
				got = append(got, code)
			}
		})
		j.run()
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
	j := newJob(t, 1)
	numbers(j.s, 1)
	for _, address := range []string{j.broker.addr, "99999", "nonsense"} {
		j.opts.HTTP = address
		j.fails("--weir_http", "give a free port")
	}
	j.opts.HTTP, j.opts.Pprof = "", true
	j.fails("--weir_pprof", "--weir_http")
	if topics := j.broker.topics(j.opts.ApplicationID); len(topics) > 0 {
		t.Errorf("the refused job created %v", topics)
	}
}

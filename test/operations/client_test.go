package operations

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
)

// monitorClient reads what a monitor serves.
type monitorClient struct {
	t *testing.T
	http.Handler
}

// attachMonitor makes the job's next runs report to a new monitor.
func attachMonitor(j *harness.Job) monitorClient {
	j.Opts.Monitor = runner.NewMonitor()
	return monitorClient{j.T, j.Opts.Monitor}
}

func (w monitorClient) get(path string) (code int, body string) {
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer.Code, answer.Body.String()
}

func (w monitorClient) status() (s monitor.Status) {
	w.t.Helper()
	_, body := w.get("/status.json")
	if err := json.Unmarshal([]byte(body), &s); err != nil {
		w.t.Fatalf("%v in %.200q", err, body)
	}
	return s
}

// await returns the first status of which something holds.
func (w monitorClient) await(what string, holds func(monitor.Status) bool) (s monitor.Status) {
	w.t.Helper()
	harness.Eventually(w.t, what, func() bool {
		s = w.status()
		return holds(s)
	})
	if w.t.Failed() {
		text, _ := json.Marshal(s)
		w.t.Fatalf("the last status:\n%.6000s", text)
	}
	return s
}

var applicationLabel = regexp.MustCompile(`application="[^"]*",?`)

// series returns Weir's own series, without their application label.
func (w monitorClient) series() map[string]float64 {
	w.t.Helper()
	_, body := w.get("/metrics")
	all := map[string]float64{}
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, "weir_") {
			cut := strings.LastIndexByte(line, ' ')
			value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			if err != nil {
				w.t.Fatal(err)
			}
			all[applicationLabel.ReplaceAllString(line[:cut], "")] = value
		}
	}
	return all
}

package test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/runner"
)

// watcher reads what a monitor serves.
type watcher struct {
	t *testing.T
	http.Handler
}

// monitor makes the job's next runs report to a new monitor.
func (j *job) monitor() watcher {
	j.opts.Monitor = runner.NewMonitor()
	return watcher{j.t, j.opts.Monitor}
}

func (w watcher) get(path string) (code int, body string) {
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer.Code, answer.Body.String()
}

func (w watcher) status() (s monitor.Status) {
	w.t.Helper()
	_, body := w.get("/status.json")
	if err := json.Unmarshal([]byte(body), &s); err != nil {
		w.t.Fatalf("%v in %.200q", err, body)
	}
	return s
}

// await returns the first status of which something holds.
func (w watcher) await(what string, holds func(monitor.Status) bool) (s monitor.Status) {
	w.t.Helper()
	if eventually(w.t, what, func() bool { s = w.status(); return holds(s) }); w.t.Failed() {
		text, _ := json.Marshal(s)
		w.t.Fatalf("the last status:\n%.6000s", text)
	}
	return s
}

// stepNamed returns the zero value if there is no such step.
func stepNamed(s monitor.Status, name string) monitor.Step {
	if i := slices.IndexFunc(s.Steps, func(step monitor.Step) bool { return step.Name == name }); i >= 0 {
		return s.Steps[i]
	}
	return monitor.Step{}
}

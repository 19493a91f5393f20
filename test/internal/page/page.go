// Package page reads the status page for tests: its JSON and metrics over HTTP,
// and with the build tag browser, the page itself in Chromium.
package page

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/status/monitor"
)

// Address finds, in the runner's log, the host and port at which the page is served.
var Address = regexp.MustCompile(`url=http://(127\.0\.0\.1:\d+)/`)

// Fetch returns the status code and the body of an answer. An empty host leaves the Host header at the address.
func Fetch(t *testing.T, method, address, path, host string) (int, string) {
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

// StepNamed returns the zero value if there is no such step.
func StepNamed(s monitor.Status, name string) monitor.Step {
	if i := slices.IndexFunc(s.Steps, func(step monitor.Step) bool { return step.Name == name }); i >= 0 {
		return s.Steps[i]
	}
	return monitor.Step{}
}

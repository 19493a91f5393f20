package web

import (
	"net/http"
	"time"

	"github.com/weirstream/weir/internal/status/monitor"
)

// A program ends with its run, and takes the server with it. So that a page can tell a failure from a crash, the run waits for its next poll.

const (
	// pollInterval is the page's.
	pollInterval = time.Second
	lingerTime   = pollInterval * 3 / 2
)

// answerStatus knows the page by its Prefer header (RFC 7240). A browser runs a hidden
// page's timers once a minute, so such a page has the server keep the interval.
func answerStatus(w http.ResponseWriter, r *http.Request, m *monitor.Monitor) {
	prefer := r.Header.Get("Prefer")
	ending := m.Asked(prefer == "wait=0" || prefer == "wait=1", time.Now())
	if prefer == "wait=1" {
		select {
		case <-ending:
		case <-r.Context().Done():
		case <-time.After(pollInterval):
		}
	}
	writeJSON(w, m.Status(time.Now()))
}

// Linger follows a run's end. If a page is open, it returns once that has had the time to hear.
func Linger(m *monitor.Monitor) {
	if _, polled := m.LastAsked(); time.Since(polled) < 3*pollInterval {
		time.Sleep(lingerTime)
	}
}

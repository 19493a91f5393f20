package web

import (
	"net/http"
	"slices"

	"github.com/weirstream/weir/internal/status/monitor"
)

// Job is one job of a job server.
type Job struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Application string `json:"application"`
	// State is Beam's name for it.
	State   string `json:"state"`
	Started int64  `json:"started"`

	Monitor *monitor.Monitor `json:"-"`
}

// JobServer serves a list of jobs, each job's pages under /jobs/ID/, and the metrics of all that run.
func JobServer(list func() []Job) http.Handler {
	mux := newMux("jobs.html")
	mux.HandleFunc("GET /jobs.json", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, append([]Job{}, list()...)) })
	mux.HandleFunc("GET /jobs/{id}/", func(w http.ResponseWriter, r *http.Request) {
		jobs, id := list(), r.PathValue("id")
		i := slices.IndexFunc(jobs, func(j Job) bool { return j.ID == id })
		if i < 0 {
			http.NotFound(w, r)
			return
		}
		http.StripPrefix("/jobs/"+id, Pipeline(jobs[i].Monitor)).ServeHTTP(w, r)
	})
	mux.Handle("GET /metrics", metricsOf(func() (running []labelled) {
		for _, j := range list() {
			if !j.Monitor.Phase().Ended() {
				running = append(running, labelled{j.Monitor, j.ID})
			}
		}
		return running
	}))
	// A job that fails is no fault of the server.
	for _, check := range []string{"GET /healthz", "GET /readyz"} {
		mux.HandleFunc(check, func(w http.ResponseWriter, _ *http.Request) { answerCheck(w, true, "serving") })
	}
	return guarded(mux)
}

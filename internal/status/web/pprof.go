package web

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime/pprof"
	"strconv"
	"time"
)

const longestProfile = 5 * time.Minute

// addProfiles serves what `go tool pprof` asks for. Importing net/http/pprof
// would instead put profiles on the default mux of every program that uses Weir.
func addProfiles(h http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", h)
	mux.HandleFunc("GET /debug/pprof/{$}", func(w http.ResponseWriter, _ *http.Request) {
		names := "profile"
		for _, p := range pprof.Profiles() {
			names += "\n" + p.Name()
		}
		answerCheck(w, true, names)
	})
	mux.HandleFunc("GET /debug/pprof/profile", profileCPU)
	mux.HandleFunc("GET /debug/pprof/{name}", func(w http.ResponseWriter, r *http.Request) {
		p := pprof.Lookup(r.PathValue("name"))
		if p == nil {
			http.NotFound(w, r)
			return
		}
		debug, _ := strconv.Atoi(r.FormValue("debug")) // Anything else is the binary form.
		w.Header().Set("Content-Type", "application/octet-stream")
		if debug > 0 {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		}
		_ = p.WriteTo(w, debug) // The client has gone.
	})
	return mux
}

func profileCPU(w http.ResponseWriter, r *http.Request) {
	span, err := time.ParseDuration(cmp.Or(r.FormValue("seconds"), "30") + "s")
	if err != nil || span <= 0 || span > longestProfile {
		http.Error(w, fmt.Sprintf("seconds must be a number above 0, up to %v", longestProfile.Seconds()), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := pprof.StartCPUProfile(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer pprof.StopCPUProfile()
	select {
	case <-time.After(span):
	case <-r.Context().Done():
	}
}

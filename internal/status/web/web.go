// Package web serves what a monitor knows: the status page, Prometheus metrics and health checks.
//
// Nothing here changes anything. Users' text reaches the browser only as JSON, which the
// page's scripts put into text nodes, under a policy that would run no other script.
package web

import (
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"path"

	"github.com/weirstream/weir/internal/status/monitor"
)

//go:embed assets
var assets embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

// Pipeline serves the pages of one pipeline.
func Pipeline(m *monitor.Monitor) http.Handler {
	mux := newMux("index.html")
	mux.HandleFunc("GET /status.json", func(w http.ResponseWriter, r *http.Request) { answerStatus(w, r, m) })
	mux.Handle("GET /metrics", metricsOf(func() []labelled { return []labelled{{Monitor: m}} }))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		health := m.Health()
		answerCheck(w, health.Alive, health.Text)
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		health := m.Health()
		answerCheck(w, health.Ready, health.Text)
	})
	return guarded(mux)
}

func newMux(page string) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serveAsset(w, r, page) })
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) { serveAsset(w, r, r.PathValue("name")) })
	return mux
}

// contentTypes is fixed, because some systems' tables give scripts a type that browsers refuse.
var contentTypes = map[string]string{".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(content) // The browser has gone.
}

func guarded(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		h.ServeHTTP(w, r)
	})
}

func writeJSON[T monitor.Status | []Job](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // The browser has gone.
}

func answerCheck(w http.ResponseWriter, ok bool, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if !ok {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, text)
}

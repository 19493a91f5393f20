package runner

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/status/web"
)

// Monitor is the read-only [http.Handler] behind --weir_http. It serves the status page at /,
// Prometheus metrics at /metrics, and health checks at /healthz and /readyz.
//
// Its links are relative, so it can be mounted anywhere:
//
//	m := runner.NewMonitor()
//	mux.Handle("/weir/", http.StripPrefix("/weir", m))
//	runner.Run(ctx, p, runner.Options{Monitor: m})
//
// It follows one run at a time, and shows the last until the next begins. It has no authentication.
type Monitor struct {
	once    sync.Once
	state   *monitor.Monitor
	handler http.Handler
}

// NewMonitor returns a monitor for [Options.Monitor]. It can serve before the run begins.
func NewMonitor() *Monitor { return &Monitor{} }

func (m *Monitor) init() {
	m.once.Do(func() {
		m.state = monitor.New(true)
		m.handler = web.Pipeline(m.state)
	})
}

// ServeHTTP implements [http.Handler].
func (m *Monitor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.init()
	m.handler.ServeHTTP(w, r)
}

// refuse shows the error of a run that has not begun. The monitor may be nil.
func (m *Monitor) refuse(application string, err error) {
	if m != nil {
		m.init()
		m.state.Refuse(application, err)
		web.Linger(m.state)
	}
}

// watch returns what follows the run, and serves it if the options say so. stop first lets an open page hear how the run has ended.
func (o Options) watch(log *slog.Logger) (_ *monitor.Monitor, stop func(), err error) {
	m := o.Monitor
	switch {
	case o.Pprof && o.HTTP == "":
		return nil, nil, errors.New("profiles (--weir_pprof) need an address to be served at (--weir_http)")
	case m == nil && o.HTTP == "":
		return monitor.New(false), func() {}, nil
	case m == nil:
		m = NewMonitor()
	}
	m.init()
	if o.HTTP == "" {
		return m.state, func() { web.Linger(m.state) }, nil
	}
	stopServing, err := web.Serve(o.HTTP, m, o.Pprof, log)
	if err != nil {
		return nil, nil, fmt.Errorf("the status page (--weir_http): %w", err)
	}
	return m.state, func() {
		web.Linger(m.state)
		stopServing()
	}, nil
}

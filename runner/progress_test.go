package runner

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/app/launch"
	"github.com/weirstream/weir/internal/status/monitor"
)

type panickingHandler struct{ slog.Handler }

func (panickingHandler) Handle(context.Context, slog.Record) error { panic("a bug in the handler") }

func TestAPanicInTheMonitorIsLoggedOnceAndStopsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		text := slog.NewTextHandler(&log, nil)
		for _, handler := range []slog.Handler{text, panickingHandler{text}} {
			m, ticks := monitor.New(true), 0 // It has no run, so a tick panics.
			stop := launch.Every(time.Second, "the monitor", slog.New(handler), func(now time.Time) {
				ticks++
				m.Tick(now)
			})
			time.Sleep(3500 * time.Millisecond)
			stop()
			if ticks != 3 || m.Phase() != monitor.Starting {
				t.Errorf("after %d ticks the monitor is %v", ticks, m.Phase())
			}
		}
		if got := log.String(); strings.Count(got, "the monitor panicked") != 1 || !strings.Contains(got, "tick.go") {
			t.Errorf("the log should have the panic once, with its stack:\n%s", got)
		}
	})
}

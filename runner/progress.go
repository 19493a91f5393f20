package runner

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/app/launch"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/status/terminal"
)

// progressBar shows how far a bounded job is.
type progressBar struct {
	stopDrawing func()

	mu  sync.Mutex
	bar terminal.Bar
}

func showProgress(m *monitor.Monitor, bar terminal.Bar, label string) *progressBar {
	const steps = 1000
	p := &progressBar{bar: bar}
	p.stopDrawing = launch.Every(250*time.Millisecond, "the progress bar", slog.Default(), func(time.Time) {
		done := int64(m.Progress() * steps)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.bar.Set(label, done, steps)
	})
	return p
}

func (p *progressBar) stop() {
	p.stopDrawing()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bar.Clear()
}

// belowBar is a handler that erases the bar before it writes.
type belowBar struct {
	slog.Handler
	progress *progressBar
}

func (h *belowBar) Handle(ctx context.Context, r slog.Record) error {
	h.progress.mu.Lock()
	defer h.progress.mu.Unlock()
	h.progress.bar.Clear()
	return h.Handler.Handle(ctx, r)
}

func (h *belowBar) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &belowBar{h.Handler.WithAttrs(attrs), h.progress}
}

func (h *belowBar) WithGroup(name string) slog.Handler {
	return &belowBar{h.Handler.WithGroup(name), h.progress}
}

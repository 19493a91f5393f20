package jobserver

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
)

// messenger is a job's slog.Handler. It tells the job's clients, and gives warnings to the server's log too.
type messenger struct {
	history *history
	server  slog.Handler
	attrs   []slog.Attr
}

func (*messenger) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (m *messenger) Handle(ctx context.Context, record slog.Record) error {
	var details []string
	add := func(a slog.Attr) bool {
		details = append(details, fmt.Sprintf("%s: %v", a.Key, a.Value))
		return true
	}
	for _, a := range m.attrs {
		add(a)
	}
	record.Attrs(add)
	text := record.Message
	if len(details) > 0 {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	// Only a job's failure is an error, because Java reports the first one as the cause.
	m.history.say(min(record.Level, slog.LevelWarn), text)
	if record.Level < slog.LevelWarn {
		return nil
	}
	return m.server.Handle(ctx, record)
}

func (m *messenger) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &messenger{history: m.history, server: m.server.WithAttrs(attrs), attrs: slices.Concat(m.attrs, attrs)}
}

func (m *messenger) WithGroup(name string) slog.Handler {
	return &messenger{history: m.history, server: m.server.WithGroup(name), attrs: m.attrs}
}

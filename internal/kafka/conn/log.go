package conn

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A client's context carries its cluster's logger, since that context is all that franz-go gives to a login.
type logKey struct{}

func withLog(ctx context.Context, log *slog.Logger) context.Context {
	return context.WithValue(ctx, logKey{}, log)
}

func logOf(ctx context.Context) *slog.Logger {
	log, _ := ctx.Value(logKey{}).(*slog.Logger)
	return cmp.Or(log, slog.Default())
}

// Log returns the logger of the cluster that a client was made for.
func Log(client *kgo.Client) *slog.Logger { return logOf(client.Context()) }

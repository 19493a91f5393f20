package snippets

import (
	"context"
	"net/http"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/runner"
)

// Monitored puts the status page on the program's own server.
func Monitored(ctx context.Context, p *beam.Pipeline, mux *http.ServeMux) error {
	monitor := runner.NewMonitor()
	mux.Handle("/weir/", http.StripPrefix("/weir", monitor))

	opts := runner.FlagOptions()
	opts.Monitor = monitor
	_, err := runner.Run(ctx, p, opts)
	return err
}

package gosdk

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/engine/bundle"
)

func (r *run) OpenTimerWrite(_ context.Context, _ exec.StreamID, family string) (io.WriteCloser, error) {
	return timerWriter{r, family}, nil
}

// timerWriter takes the timers of one family. The SDK writes each in one call, and only the last change to it.
type timerWriter struct {
	run    *run
	family string
}

func (w timerWriter) Write(timer []byte) (int, error) {
	w.run.setTimers = append(w.run.setTimers, bundle.Timer{Family: w.family, Data: bytes.Clone(timer)})
	return len(timer), nil
}

func (timerWriter) Close() error { return nil }

// sortedTimers undoes the SDK's random order, so that timers of one time fire alike in every run.
func (r *run) sortedTimers() []bundle.Timer {
	slices.SortFunc(r.setTimers, func(a, b bundle.Timer) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), bytes.Compare(a.Data, b.Data))
	})
	return r.setTimers
}

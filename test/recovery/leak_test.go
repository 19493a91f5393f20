package recovery

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"go.uber.org/goleak"

	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestNoGoroutineOutlivesARun(t *testing.T) {
	for name, run := range map[string]func(*testing.T, *harness.Job){
		"that finishes": func(_ *testing.T, j *harness.Job) {
			j.ExpectAll(steps.Numbers(j.S, 10), steps.NumberTexts(10))
			j.Run()
		},
		"on a broker of its own": func(_ *testing.T, j *harness.Job) {
			j.Opts.BootstrapServers = nil
			j.ExpectAll(steps.Numbers(j.S, 10), steps.NumberTexts(10))
			j.Run()
		},
		"that fails": func(_ *testing.T, j *harness.Job) {
			beam.ParDo(j.S, &steps.Faulty{In: "ProcessElement", By: "error"}, steps.Numbers(j.S, 10))
			j.Fails("out of cheese")
		},
		"that is stopped": func(t *testing.T, j *harness.Job) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			beam.Combine(j.S, steps.Add, beam.Reshuffle(j.S, j.Tap(steps.Numbers(j.S, 10), func(context.Context, any) { stop() })))
			if _, err := j.Try(ctx); !errors.Is(err, runner.ErrStopped) {
				t.Errorf("got %v, want ErrStopped", err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			harness.EachParallelism(t, run)
		})
	}
}

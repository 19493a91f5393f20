package test

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"go.uber.org/goleak"

	"github.com/weirstream/weir/runner"
)

func TestNoGoroutineOutlivesARun(t *testing.T) {
	for name, run := range map[string]func(*testing.T, *job){
		"that finishes": func(_ *testing.T, j *job) {
			j.expectAll(numbers(j.s, 10), numberTexts(10))
			j.run()
		},
		"on a broker of its own": func(_ *testing.T, j *job) {
			j.opts.BootstrapServers = nil
			j.expectAll(numbers(j.s, 10), numberTexts(10))
			j.run()
		},
		"that fails": func(_ *testing.T, j *job) {
			beam.ParDo(j.s, &faulty{"ProcessElement", "error"}, numbers(j.s, 10))
			j.fails("out of cheese")
		},
		"that is stopped": func(t *testing.T, j *job) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			beam.Combine(j.s, add, beam.Reshuffle(j.s, j.tap(numbers(j.s, 10), func(context.Context, any) { stop() })))
			if _, err := j.try(ctx); !errors.Is(err, runner.ErrStopped) {
				t.Errorf("got %v, want ErrStopped", err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			eachParallelism(t, run)
		})
	}
}

package test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/runner"
)

// copyName is a context key. A DoFn's context comes from that of Run, and so tells which copy it is in.
type copyName struct{}

func named(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, copyName{}, name)
}

func requireFinished(j *job, copies ...func() (beam.PipelineResult, error)) {
	j.t.Helper()
	for _, wait := range copies {
		res, err := wait()
		if err != nil {
			j.t.Fatalf("a copy failed: %v", err)
		}
		j.check(res)
	}
}

func TestCopiesThatStartTogetherAllReturnTheWholeResult(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		j.expectAll(beam.CombinePerKey(j.s, add, keyed(j.s, 7, numbers(j.s, 1000))), sumsByRemainder(1000, 7))
		requireFinished(j, j.startCopy(t.Context()), j.startCopy(t.Context()), j.startCopy(t.Context()))
	})
}

// sharedJob builds a job that goes on until the copies "first" and "second" have both worked on it.
// The first is stuck in user code meanwhile, so the slots that it gives up lose their open epochs.
func sharedJob(j *job) (worked func(name string) bool) {
	var seen sync.Map
	worked = func(name string) bool { _, ok := seen.Load(name); return ok }
	ints := j.tap(numbers(j.s, 1000), func(ctx context.Context, _ any) {
		seen.Store(ctx.Value(copyName{}), true)
		eventually(j.t, "the second copy to get a slot", func() bool { return worked("second") || ctx.Err() != nil })
	})
	j.expectAll(ints, numberTexts(1000))
	j.expectAll(beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, keyed(j.s, 7, ints))), sumsByRemainder(1000, 7))
	return worked
}

func TestACopyThatJoinsLaterTakesAShareOfTheWork(t *testing.T) {
	j := newJob(t, 4)
	worked := sharedJob(j)
	first := j.startCopy(named(t.Context(), "first"))
	eventually(t, "the first copy to work", func() bool { return worked("first") })
	requireFinished(j, j.startCopy(named(t.Context(), "second")), first)
}

func TestACopyThatStopsHandsItsSlotsOverWithoutATimeOut(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		j.opts.SessionTimeout = hangLimit + time.Minute
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		ints := j.tap(numbers(j.s, 1000), func(context.Context, any) { stop() })
		j.expectAll(beam.CombinePerKey(j.s, add, keyed(j.s, 7, beam.Reshuffle(j.s, ints))), sumsByRemainder(1000, 7))
		if _, err := j.startCopy(ctx)(); !errors.Is(err, runner.ErrStopped) {
			t.Fatalf("the stopped copy returned %v, want ErrStopped", err)
		}
		requireFinished(j, j.startCopy(t.Context()))
	})
}

func TestCopiesCannotShareAStateDirectory(t *testing.T) {
	j := newJob(t, 1)
	var second error
	j.expect(j.tap(numbers(j.s, 1), func(ctx context.Context, _ any) { _, second = j.try(ctx) }), "0")
	j.run()
	requireError(t, second, j.opts.StateDir, "--weir_state_dir")
}

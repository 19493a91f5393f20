package test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/runner"
)

func TestRestartingAFinishedJobRunsNothingAndGivesTheSameResult(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		var calls atomic.Int32
		ints := j.tap(numbers(j.s, 50), func(context.Context, any) { calls.Add(1) })
		j.expectAll(beam.CombinePerKey(j.s, add, keyed(j.s, 3, ints)), sumsByRemainder(50, 3))
		j.run()
		first := calls.Load()

		j.run()
		j.opts.StateDir, j.opts.Parallelism = t.TempDir(), 0
		j.run()
		if again := calls.Load() - first; again != 0 {
			t.Errorf("the restarts processed %d elements", again)
		}
		if n := strings.Count(j.log.String(), "already finished"); n != 2 {
			t.Errorf("%d of the 2 restarts said that the job had already finished", n)
		}
	})
}

func TestAJobStoppedAgainAndAgainGivesExactResults(t *testing.T) {
	for name, keepDisk := range map[string]bool{"with its state directory": true, "from the changelog alone": false} {
		t.Run(name, func(t *testing.T) {
			eachParallelism(t, func(t *testing.T, j *job) {
				var stop atomic.Pointer[context.CancelFunc]
				stopHere := func(col beam.PCollection) beam.PCollection {
					var done atomic.Bool
					return j.tap(col, func(context.Context, any) {
						if !done.Swap(true) {
							(*stop.Load())()
						}
					})
				}
				const sum = streamed * (streamed - 1) / 2
				groups := beam.GroupByKey(j.s, keyed(j.s, 3, stopHere(numbers(j.s, streamed))))
				sums := stopHere(beam.DropKey(j.s, beam.ParDo(j.s, sumGroup, groups)))
				total := stopHere(beam.Combine(j.s, add, sums))
				withTotal := beam.DropKey(j.s, beam.ParDo(j.s, sumGroupPlusSide, groups, side(total)))
				j.expect(beam.Combine(j.s, add, withTotal), fmt.Sprint(4*sum))

				for stops := 0; ; stops++ {
					ctx, cancel := context.WithCancel(t.Context())
					stop.Store(&cancel)
					res, err := j.try(ctx)
					cancel()
					if err == nil && stops > 0 {
						j.check(res)
						return
					} else if !errors.Is(err, runner.ErrStopped) || stops == 3 {
						t.Fatalf("after %d stops the job returned %v", stops, err)
					}
					if !keepDisk {
						j.opts.StateDir = t.TempDir()
					}
				}
			})
		})
	}
}

func TestAJobStoppedBeforeItStartsSaysSo(t *testing.T) {
	j := newJob(t, 1)
	beam.Impulse(j.s)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := j.try(ctx); !errors.Is(err, runner.ErrStopped) {
		t.Errorf("got %v, want ErrStopped", err)
	}
}

func TestAnotherParallelismIsRefused(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		beam.Impulse(j.s)
		j.run()
		was := j.opts.Parallelism
		j.opts.Parallelism = 2
		j.fails(j.opts.ApplicationID, fmt.Sprintf("has %d slots", was), "cannot change to 2")
	})
}

func TestAPipelineThatWouldMisreadTheStateIsRefused(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		beam.Reshuffle(j.s.Scope("Spread"), beam.Create(j.s, 1))
		j.run()
		j.newPipeline()
		beam.Reshuffle(j.s.Scope("Spread"), beam.Create(j.s, "one"))
		j.fails(`the coder of "Spread/`, "new application id")
	})
}

package recovery

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestRestartingAFinishedJobRunsNothingAndGivesTheSameResult(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		var calls atomic.Int32
		ints := j.Tap(steps.Numbers(j.S, 50), func(context.Context, any) { calls.Add(1) })
		j.ExpectAll(beam.CombinePerKey(j.S, steps.Add, steps.Keyed(j.S, 3, ints)), steps.SumsByRemainder(50, 3))
		j.Run()
		first := calls.Load()

		j.Run()
		j.Opts.StateDir, j.Opts.Parallelism = t.TempDir(), 0
		j.Run()
		if again := calls.Load() - first; again != 0 {
			t.Errorf("the restarts processed %d elements", again)
		}
		if n := strings.Count(j.Log.String(), "already finished"); n != 2 {
			t.Errorf("%d of the 2 restarts said that the job had already finished", n)
		}
	})
}

func TestAJobStoppedAgainAndAgainGivesExactResults(t *testing.T) {
	for name, keepDisk := range map[string]bool{"with its state directory": true, "from the changelog alone": false} {
		t.Run(name, func(t *testing.T) {
			harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
				var stop atomic.Pointer[context.CancelFunc]
				stopHere := func(col beam.PCollection) beam.PCollection {
					var done atomic.Bool
					return j.Tap(col, func(context.Context, any) {
						if !done.Swap(true) {
							(*stop.Load())()
						}
					})
				}
				const sum = steps.ManyInts * (steps.ManyInts - 1) / 2
				groups := beam.GroupByKey(j.S, steps.Keyed(j.S, 3, stopHere(steps.Numbers(j.S, steps.ManyInts))))
				sums := stopHere(beam.DropKey(j.S, beam.ParDo(j.S, steps.SumGroup, groups)))
				total := stopHere(beam.Combine(j.S, steps.Add, sums))
				withTotal := beam.DropKey(j.S, beam.ParDo(j.S, steps.SumGroupPlusSide, groups, steps.Side(total)))
				j.Expect(beam.Combine(j.S, steps.Add, withTotal), fmt.Sprint(4*sum))

				for stops := 0; ; stops++ {
					ctx, cancel := context.WithCancel(t.Context())
					stop.Store(&cancel)
					res, err := j.Try(ctx)
					cancel()
					if err == nil && stops > 0 {
						j.Check(res)
						return
					} else if !errors.Is(err, runner.ErrStopped) || stops == 3 {
						t.Fatalf("after %d stops the job returned %v", stops, err)
					}
					if !keepDisk {
						j.Opts.StateDir = t.TempDir()
					}
				}
			})
		})
	}
}

func TestAJobStoppedBeforeItStartsSaysSo(t *testing.T) {
	j := harness.NewJob(t, 1)
	beam.Impulse(j.S)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := j.Try(ctx); !errors.Is(err, runner.ErrStopped) {
		t.Errorf("got %v, want ErrStopped", err)
	}
}

func TestAnotherParallelismIsRefused(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		beam.Impulse(j.S)
		j.Run()
		was := j.Opts.Parallelism
		j.Opts.Parallelism = 2
		j.Fails(j.Opts.ApplicationID, fmt.Sprintf("has %d slots, not 2", was), "--weir_rescale")
	})
}

func TestAPipelineThatWouldMisreadTheStateIsRefused(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		beam.Reshuffle(j.S.Scope("Spread"), beam.Create(j.S, 1))
		j.Run()
		j.NewPipeline()
		beam.Reshuffle(j.S.Scope("Spread"), beam.Create(j.S, "one"))
		j.Fails(`the type of "Spread" was varintz<int> and is now string_utf8`, "--weir_drop_state Spread")
	})
}

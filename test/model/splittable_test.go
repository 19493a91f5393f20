package model

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestEveryRestrictionOfASplittableDoFnRunsOnce(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		counted := beam.ParDo(j.S, &steps.CountUp{Splits: 7}, beam.Create(j.S, 100, 0, 3))
		j.ExpectAll(beam.DropValue(j.S, counted), append(steps.NumberTexts(100), steps.NumberTexts(3)...))
		j.Run()
	})
}

func TestRestrictionsRunInParallel(t *testing.T) {
	j := harness.NewJob(t, 4)
	var started atomic.Int32
	meet := j.Hook(func(context.Context, any) {
		started.Add(1)
		harness.Eventually(t, "four restrictions to run at once", func() bool { return started.Load() >= 4 })
	})
	j.ExpectAll(beam.DropValue(j.S, beam.ParDo(j.S, &steps.CountUp{Splits: 4, OnStart: meet}, beam.Create(j.S, 8))), steps.NumberTexts(8))
	j.Run()
}

func TestASplittableDoFnKeepsItsElementsTimeAndWindows(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := sliding(j.S, 5*time.Second, 10*time.Second, beam.DropKey(j.S, events(j.S, event{Value: 2, At: 7})))
		j.ExpectTimed(beam.DropValue(j.S, beam.ParDo(j.S, &steps.CountUp{Splits: 2}, in)), "0 @7 [0,10)", "1 @7 [0,10)", "0 @7 [5,15)", "1 @7 [5,15)")
		j.Run()
	})
}

func TestALongRestrictionCommitsAsItGoesAndResumesAfterAStop(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		// One restriction fills a slot's share of 64 MiB more than twice.
		const padding = 100 << 10
		n := 1440 / j.Opts.Parallelism
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var mu sync.Mutex
		var starts []int64
		var restarted atomic.Bool
		onStart := j.Hook(func(slot context.Context, start any) {
			mu.Lock()
			starts = append(starts, start.(int64))
			count := len(starts)
			mu.Unlock()
			if count == 2 {
				j.Broker.AwaitCommitted(j.ShuffleTopic(), func(r *kgo.Record) bool { return len(r.Value) > padding })
				stop()
			} else if count > 2 && !restarted.Load() {
				<-slot.Done() // The slot has not heard of the stop yet, and must leave the rest to the restart.
			}
		})
		counted := beam.ParDo(j.S, &steps.CountUp{Splits: 1, Padding: padding, OnStart: onStart}, beam.Create(j.S, n))
		ints := beam.DropValue(j.S, beam.Reshuffle(j.S, counted))
		j.ExpectAll(ints, steps.NumberTexts(n))
		j.Expect(beam.Combine(j.S, steps.Add, ints), fmt.Sprint(n*(n-1)/2))

		if _, err := j.Try(ctx); !errors.Is(err, runner.ErrStopped) || !errors.Is(err, context.Canceled) {
			t.Fatalf("the stopped job returned %v, want ErrStopped and the context's error", err)
		}
		mu.Lock()
		beforeRestart := len(starts)
		restarted.Store(true)
		mu.Unlock()
		if claims := harness.Counters(j.Run(), "countUp")["claims"]; claims != int64(n) {
			t.Errorf("the counter has %d claims, want %d", claims, n)
		}
		if resumed := starts[beforeRestart:]; len(resumed) == 0 || resumed[0] == 0 {
			t.Errorf("restrictions started at %v and, after the restart, at %v; want the restart to go on from the middle", starts[:beforeRestart], resumed)
		}
	})
}

package test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/runner"
)

func init() { declare(countUp{}) }

// countUp emits the ints below its input, each with Padding bytes. OnStart gets the start of each restriction.
type countUp struct {
	Splits  int64
	Padding int
	OnStart hook
}

func (*countUp) CreateInitialRestriction(n int) offsetrange.Restriction {
	return offsetrange.Restriction{End: int64(n)}
}

func (f *countUp) SplitRestriction(_ int, r offsetrange.Restriction) []offsetrange.Restriction {
	return r.EvenSplits(f.Splits)
}

func (*countUp) RestrictionSize(_ int, r offsetrange.Restriction) float64 { return r.Size() }

func (*countUp) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

func (f *countUp) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, _ int, emit func(int, []byte)) {
	start, padding := rt.GetRestriction().(offsetrange.Restriction).Start, make([]byte, f.Padding)
	f.OnStart.call(ctx, start)
	for i := start; rt.TryClaim(i); i++ {
		beam.NewCounter("countUp", "claims").Inc(ctx, 1)
		emit(int(i), padding)
	}
}

func TestEveryRestrictionOfASplittableDoFnRunsOnce(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		counted := beam.ParDo(j.s, &countUp{Splits: 7}, beam.Create(j.s, 100, 0, 3))
		j.expectAll(beam.DropValue(j.s, counted), append(numberTexts(100), numberTexts(3)...))
		j.run()
	})
}

func TestRestrictionsRunInParallel(t *testing.T) {
	j := newJob(t, 4)
	var started atomic.Int32
	meet := j.hook(func(context.Context, any) {
		started.Add(1)
		eventually(t, "four restrictions to run at once", func() bool { return started.Load() >= 4 })
	})
	j.expectAll(beam.DropValue(j.s, beam.ParDo(j.s, &countUp{Splits: 4, OnStart: meet}, beam.Create(j.s, 8))), numberTexts(8))
	j.run()
}

func TestASplittableDoFnKeepsItsElementsTimeAndWindows(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := sliding(j.s, 5*time.Second, 10*time.Second, beam.DropKey(j.s, events(j.s, event{Value: 2, At: 7})))
		j.expectTimed(beam.DropValue(j.s, beam.ParDo(j.s, &countUp{Splits: 2}, in)), "0 @7 [0,10)", "1 @7 [0,10)", "0 @7 [5,15)", "1 @7 [5,15)")
		j.run()
	})
}

func TestALongRestrictionCommitsAsItGoesAndResumesAfterAStop(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		// One restriction fills a slot's share of 64 MiB more than twice.
		const padding = 100 << 10
		n := 1440 / j.opts.Parallelism
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var mu sync.Mutex
		var starts []int64
		var restarted atomic.Bool
		onStart := j.hook(func(slot context.Context, start any) {
			mu.Lock()
			starts = append(starts, start.(int64))
			count := len(starts)
			mu.Unlock()
			if count == 2 {
				j.broker.awaitCommitted(j.shuffleTopic(), func(r *kgo.Record) bool { return len(r.Value) > padding })
				stop()
			} else if count > 2 && !restarted.Load() {
				<-slot.Done() // The slot has not heard of the stop yet, and must leave the rest to the restart.
			}
		})
		counted := beam.ParDo(j.s, &countUp{Splits: 1, Padding: padding, OnStart: onStart}, beam.Create(j.s, n))
		ints := beam.DropValue(j.s, beam.Reshuffle(j.s, counted))
		j.expectAll(ints, numberTexts(n))
		j.expect(beam.Combine(j.s, add, ints), fmt.Sprint(n*(n-1)/2))

		if _, err := j.try(ctx); !errors.Is(err, runner.ErrStopped) || !errors.Is(err, context.Canceled) {
			t.Fatalf("the stopped job returned %v, want ErrStopped and the context's error", err)
		}
		mu.Lock()
		beforeRestart := len(starts)
		restarted.Store(true)
		mu.Unlock()
		if claims := counters(j.run(), "countUp")["claims"]; claims != int64(n) {
			t.Errorf("the counter has %d claims, want %d", claims, n)
		}
		if resumed := starts[beforeRestart:]; len(resumed) == 0 || resumed[0] == 0 {
			t.Errorf("restrictions started at %v and, after the restart, at %v; want the restart to go on from the middle", starts[:beforeRestart], resumed)
		}
	})
}

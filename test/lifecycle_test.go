package test

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
)

func init() { declare(acknowledge{}, receiptRecord) }

// acknowledge emits a random receipt for each attempt at an element, and counts
// it. The bundle's finalizer shows the receipt to OnFinalize.
type acknowledge struct{ OnSetup, OnTeardown, OnFinalize hook }

func (f *acknowledge) Setup(ctx context.Context)    { f.OnSetup.call(ctx, nil) }
func (f *acknowledge) Teardown(ctx context.Context) { f.OnTeardown.call(ctx, nil) }

func (f *acknowledge) ProcessElement(ctx context.Context, bf beam.BundleFinalization, _ int) string {
	receipt := rand.Text()
	beam.NewCounter("receipts", receipt).Inc(ctx, 1)
	bf.RegisterCallback(time.Hour, func() error {
		f.OnFinalize.call(ctx, receipt)
		return nil
	})
	return receipt
}

// requireFinalized requires that the committed attempts at n elements, and no others, were finalized once each.
func requireFinalized(t *testing.T, res beam.PipelineResult, n int, finalized *trace) {
	t.Helper()
	committed := slices.Sorted(maps.Keys(counters(res, "receipts")))
	if len(committed) != n {
		t.Errorf("%d attempts were committed, want %d", len(committed), n)
	}
	if diff := cmp.Diff(committed, slices.Sorted(slices.Values(finalized.texts()))); diff != "" {
		t.Errorf("receipts (-committed +finalized):\n%.1000s", diff)
	}
}

func TestEveryBundleIsFinalizedOnce(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		j.opts.MaxBundleSize = 2
		ints, _ := j.drip(40)
		finalized := j.trace()
		beam.ParDo(j.s, &acknowledge{OnFinalize: j.hook(finalized.record)}, beam.Reshuffle(j.s, ints))
		requireFinalized(t, j.run(), 40, finalized)
	})
}

func TestAFinalizerFindsItsBundlesOutputCommitted(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		finalized := j.trace()
		out := j.topic("receipts", 1)
		receipts := beam.ParDo(j.s, &acknowledge{OnFinalize: j.hook(func(ctx context.Context, receipt any) {
			j.broker.awaitCommitted(out.name, func(r *kgo.Record) bool { return bytes.Equal(r.Value, []byte(receipt.(string))) })
			finalized.record(ctx, receipt)
		})}, numbers(j.s, 3))
		kafkaio.Write(j.s, j.cluster(), out.name, beam.ParDo(j.s, receiptRecord, receipts))
		requireFinalized(t, j.run(), 3, finalized)
	})
}

func TestAPanicInAFinalizerIsLoggedAndTheJobGoesOn(t *testing.T) {
	j := newJob(t, 1)
	beam.ParDo(j.s, &acknowledge{OnFinalize: j.hook(func(context.Context, any) { panic("out of cheese") })}, numbers(j.s, 3))
	if committed := counters(j.run(), "receipts"); len(committed) != 3 || !strings.Contains(j.log.String(), "panic: out of cheese") {
		t.Errorf("%d elements were committed, want 3 and the panic in the log", len(committed))
	}
}

type panickingWriter struct{}

func (panickingWriter) Write([]byte) (int, error) { panic("out of ink") }

func TestAPanicOutsideAnyStepEndsTheJobAndNotTheProcess(t *testing.T) {
	j := newJob(t, 1)
	j.opts.Logger = slog.New(slog.NewTextHandler(panickingWriter{}, &slog.HandlerOptions{Level: slog.LevelWarn}))
	beam.ParDo(j.s, &acknowledge{OnFinalize: j.hook(func(context.Context, any) { panic("to be logged") })}, numbers(j.s, 3))
	j.fails("slot 0 panicked", "out of ink")
}

func receiptRecord(receipt string) kafkaio.Record { return kafkaio.Record{Value: []byte(receipt)} }

func TestADoFnIsSetUpOnceForEachSlotAndTornDown(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		var setups, teardowns atomic.Int64
		ints, flow := j.drip(20)
		flow.Store(1)
		// Each element waits for the commit of the last, so there are twenty epochs.
		beam.ParDo(j.s, &acknowledge{
			OnSetup:    j.hook(func(context.Context, any) { setups.Add(1) }),
			OnTeardown: j.hook(func(context.Context, any) { teardowns.Add(1) }),
			OnFinalize: j.hook(func(context.Context, any) { flow.Add(1) }),
		}, beam.Reshuffle(j.s, ints))
		j.run()
		if up, down := setups.Load(), teardowns.Load(); up == 0 || up > int64(j.opts.Parallelism) || down != up {
			t.Errorf("%d calls of Setup and %d of Teardown on %d slots", up, down, j.opts.Parallelism)
		}
	})
}

func TestTheLastBundlesBeforeAStopAreFinalized(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		ints, _ := j.drip(40)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		ints = j.tap(beam.Reshuffle(j.s, ints), func(_ context.Context, n any) {
			if n == 12 {
				stop()
			}
		})
		finalized := j.trace()
		beam.ParDo(j.s, &acknowledge{OnFinalize: j.hook(finalized.record)}, ints)
		if _, err := j.try(ctx); err != nil {
			t.Fatal(err)
		}
		requireFinalized(t, j.run(), 40, finalized)
	})
}

func TestADoFnIsTornDownWhenItsJobFails(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		setups, teardowns, finalized := j.trace(), j.trace(), j.trace()
		receipts := beam.ParDo(j.s, &acknowledge{j.hook(setups.record), j.hook(teardowns.record), j.hook(finalized.record)}, numbers(j.s, 8))
		j.tap(receipts, func(context.Context, any) { panic("out of paper") })
		j.fails("out of paper")
		if up, down := len(setups.texts()), len(teardowns.texts()); up == 0 || down != up {
			t.Errorf("%d calls of Setup and %d of Teardown", up, down)
		}
		finalized.require()
	})
}

func TestACommittedBundleIsFinalizedAlthoughTheNextOneFails(t *testing.T) {
	j := newJob(t, 1)
	j.opts.CommitInterval = time.Millisecond
	var bundles atomic.Int32
	// A busy source keeps the slot in one bundle while the last one commits.
	slow := j.hook(func(context.Context, any) {
		if bundles.Load() < 4 {
			time.Sleep(20 * time.Millisecond)
		}
	})
	ints := beam.ParDo(j.s, &relentless{Offsets: Offsets{100, 1}, OnClaim: slow, OnStart: j.hook(func(context.Context, any) {
		if bundles.Add(1) == 4 {
			panic("out of paper")
		}
	})}, beam.Impulse(j.s))
	finalized := j.trace()
	beam.ParDo(j.s, &acknowledge{OnFinalize: j.hook(finalized.record)}, ints)
	j.fails("out of paper")
	requireFinalized(t, j.run(), 100, finalized)
}

package model

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(receiptRecord) }

func TestEveryBundleIsFinalizedOnce(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		j.Opts.MaxBundleSize = 2
		ints, _ := j.Sequence(40)
		finalized := j.Trace()
		beam.ParDo(j.S, &steps.Acknowledge{OnFinalize: j.Hook(finalized.Record)}, beam.Reshuffle(j.S, ints))
		harness.RequireFinalized(t, j.Run(), 40, finalized)
	})
}

func TestAFinalizerFindsItsBundlesOutputCommitted(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		finalized := j.Trace()
		out := j.CreateTopic("receipts", 1)
		receipts := beam.ParDo(j.S, &steps.Acknowledge{OnFinalize: j.Hook(func(ctx context.Context, receipt any) {
			j.Broker.AwaitCommitted(out.Name, func(r *kgo.Record) bool { return bytes.Equal(r.Value, []byte(receipt.(string))) })
			finalized.Record(ctx, receipt)
		})}, steps.Numbers(j.S, 3))
		kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, receiptRecord, receipts))
		harness.RequireFinalized(t, j.Run(), 3, finalized)
	})
}

func TestAPanicInAFinalizerIsLoggedAndTheJobGoesOn(t *testing.T) {
	j := harness.NewJob(t, 1)
	beam.ParDo(j.S, &steps.Acknowledge{OnFinalize: j.Hook(func(context.Context, any) { panic("out of cheese") })}, steps.Numbers(j.S, 3))
	if committed := harness.Counters(j.Run(), "receipts"); len(committed) != 3 || !strings.Contains(j.Log.String(), "panic: out of cheese") {
		t.Errorf("%d elements were committed, want 3 and the panic in the log", len(committed))
	}
}

type panickingWriter struct{}

func (panickingWriter) Write([]byte) (int, error) { panic("out of ink") }

func TestAPanicOutsideAnyStepEndsTheJobAndNotTheProcess(t *testing.T) {
	j := harness.NewJob(t, 1)
	j.Opts.Logger = slog.New(slog.NewTextHandler(panickingWriter{}, &slog.HandlerOptions{Level: slog.LevelWarn}))
	beam.ParDo(j.S, &steps.Acknowledge{OnFinalize: j.Hook(func(context.Context, any) { panic("to be logged") })}, steps.Numbers(j.S, 3))
	j.Fails("slot 0 panicked", "out of ink")
}

func receiptRecord(receipt string) kafkaio.Record { return kafkaio.Record{Value: []byte(receipt)} }

func TestADoFnIsSetUpOnceForEachSlotAndTornDown(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		var setups, teardowns atomic.Int64
		ints, limit := j.Sequence(20)
		limit.Store(1)
		// Each element waits for the commit of the last, so there are twenty epochs.
		beam.ParDo(j.S, &steps.Acknowledge{
			OnSetup:    j.Hook(func(context.Context, any) { setups.Add(1) }),
			OnTeardown: j.Hook(func(context.Context, any) { teardowns.Add(1) }),
			OnFinalize: j.Hook(func(context.Context, any) { limit.Add(1) }),
		}, beam.Reshuffle(j.S, ints))
		j.Run()
		if up, down := setups.Load(), teardowns.Load(); up == 0 || up > int64(j.Opts.Parallelism) || down != up {
			t.Errorf("%d calls of Setup and %d of Teardown on %d slots", up, down, j.Opts.Parallelism)
		}
	})
}

func TestTheLastBundlesBeforeAStopAreFinalized(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		ints, _ := j.Sequence(40)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		ints = j.Tap(beam.Reshuffle(j.S, ints), func(_ context.Context, n any) {
			if n == 12 {
				stop()
			}
		})
		finalized := j.Trace()
		beam.ParDo(j.S, &steps.Acknowledge{OnFinalize: j.Hook(finalized.Record)}, ints)
		if _, err := j.Try(ctx); err != nil {
			t.Fatal(err)
		}
		harness.RequireFinalized(t, j.Run(), 40, finalized)
	})
}

func TestADoFnIsTornDownWhenItsJobFails(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		setups, teardowns, finalized := j.Trace(), j.Trace(), j.Trace()
		receipts := beam.ParDo(j.S, &steps.Acknowledge{
			OnSetup: j.Hook(setups.Record), OnTeardown: j.Hook(teardowns.Record), OnFinalize: j.Hook(finalized.Record),
		}, steps.Numbers(j.S, 8))
		j.Tap(receipts, func(context.Context, any) { panic("out of paper") })
		j.Fails("out of paper")
		if up, down := len(setups.Texts()), len(teardowns.Texts()); up == 0 || down != up {
			t.Errorf("%d calls of Setup and %d of Teardown", up, down)
		}
		requireOrder(j, finalized)
	})
}

func TestACommittedBundleIsFinalizedAlthoughTheNextOneFails(t *testing.T) {
	j := harness.NewJob(t, 1)
	j.Opts.CommitInterval = time.Millisecond
	var bundles atomic.Int32
	// A busy source keeps the slot in one bundle while the last one commits.
	slow := j.Hook(func(context.Context, any) {
		if bundles.Load() < 4 {
			time.Sleep(20 * time.Millisecond)
		}
	})
	ints := beam.ParDo(j.S, &neverYields{Offsets: steps.Offsets{N: 100, Splits: 1}, OnClaim: slow, OnStart: j.Hook(func(context.Context, any) {
		if bundles.Add(1) == 4 {
			panic("out of paper")
		}
	})}, beam.Impulse(j.S))
	finalized := j.Trace()
	beam.ParDo(j.S, &steps.Acknowledge{OnFinalize: j.Hook(finalized.Record)}, ints)
	j.Fails("out of paper")
	harness.RequireFinalized(t, j.Run(), 100, finalized)
}

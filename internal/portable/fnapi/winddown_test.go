package fnapi

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
)

func await[T any](t *testing.T, what string, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(time.Minute):
		t.Fatalf("gave up waiting for %s", what)
	}
	return v
}

// revoked starts a bundle on a worker whose SDK the test plays, and revokes its slot. The SDK has by then asked for state.
func revoked(t *testing.T) (w *worker, bundleID string) {
	h := &Harness{config: Config{Log: slog.New(slog.DiscardHandler)}}
	at := place{launcher: &launcher{}}
	w = newWorker(h, at.launcher, false)
	w.connect()
	t.Cleanup(func() { w.end(errDismissed) })
	h.places = map[place]*worker{at: w}

	ctx, revoke := context.WithCancel(t.Context())
	defer revoke()
	failed := make(chan error, 1)
	go func() {
		_, err := newProcessor(h, &plan.Stage{}, at).Process(ctx, &bundle.Bundle{Data: []byte("abc"), Count: 3})
		failed <- err
	}()
	bundleID = await(t, "the bundle", w.instructions).GetInstructionId()
	m := w.mailboxOf(bundleID)
	m.mu.Lock()
	m.requests = append(m.requests, &fnpb.StateRequest{Id: "unheard"}) // It does not ring, so the slot is gone before it is served.
	m.mu.Unlock()
	revoke()
	if err := await(t, "the slot to let go", failed); !errors.Is(err, context.Canceled) {
		t.Fatalf("the bundle ended with %v", err)
	}
	return w, bundleID
}

func TestTheBundleOfARevokedSlotIsFedRefusedItsStateAndAskedToStop(t *testing.T) {
	w, id := revoked(t)
	if data := await(t, "the input", w.elements).GetData(); !data[len(data)-1].GetIsLast() {
		t.Errorf("the input %v has no end", data)
	}
	if answer := await(t, "an answer about state", w.states); answer.GetId() != "unheard" || answer.GetError() == "" {
		t.Errorf("the answer is %v", answer)
	}
	for range 2 { // The first request comes too early for the SDK.
		request := await(t, "a split", w.instructions)
		if split := request.GetProcessBundleSplit(); split.GetInstructionId() != id || split.GetDesiredSplits()[plan.SourceID].GetEstimatedInputElements() != 3 {
			t.Fatalf("the SDK was asked %v", request)
		}
		w.answered(&fnpb.InstructionResponse{InstructionId: request.GetInstructionId()})
	}
	if err := context.Cause(w.ctx); err != nil {
		t.Errorf("the worker has ended: %v", err)
	}
}

func TestAWorkerThatIsStuckInSuchABundleEndsOnlyAfterTheOthers(t *testing.T) {
	w := newWorker(&Harness{config: Config{Log: slog.New(slog.DiscardHandler), Timeouts: Timeouts{Answer: time.Millisecond}}}, &launcher{}, false)
	defer w.end(errDismissed)
	_, finishOther := w.openMailbox("another slot's")
	go w.windDown("stuck", 1, nil)
	await(t, "a split", w.instructions)
	for !w.retired.Load() && w.pause(time.Millisecond) {
	}
	if !w.pause(50 * time.Millisecond) {
		t.Fatal("the worker ended under another slot's bundle")
	}
	finishOther()
	await(t, "the worker to end", w.ctx.Done())
}

type panickingLog struct{ slog.Handler }

func (panickingLog) Enabled(context.Context, slog.Level) bool  { return true }
func (panickingLog) Handle(context.Context, slog.Record) error { panic("out of ink") }

func TestAPanicOnAWorkersGoroutineEndsOnlyThatWorker(t *testing.T) {
	h, err := Start(Config{Log: slog.New(panickingLog{})})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	// The test's own binary prints that it has no such flags as a worker gets, and the runner logs that.
	_, err = h.workerAt(t.Context(), place{launcher: &launcher{process: &pipepb.ProcessPayload{Command: os.Args[0]}}})
	if err == nil || !strings.Contains(err.Error(), "out of ink") || errors.Is(err, bundle.ErrLost) {
		t.Errorf("the worker ended with %v", err)
	}
}

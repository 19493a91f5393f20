package fnapi

import (
	"errors"
	"time"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
)

// stopRetry is how often a bundle that no longer counts is asked to stop. An SDK ignores the request before it has begun.
const stopRetry = 250 * time.Millisecond

// windDown sees a bundle out whose slot has been revoked or has failed. Other slots use the worker
// too, so it must live. The Fn API cannot cancel a bundle, but a split ends it after the element in
// progress, and so does the next use of state, which is refused. Its outputs are thrown away.
func (w *worker) windDown(id string, count int, ended <-chan *fnpb.InstructionResponse) {
	var overdue, retry <-chan time.Time
	limit := w.harness.config.Timeouts.Answer
	if limit > 0 {
		overdue = time.After(limit)
	}
	// If a request is not sent, the worker has ended, and no answer is awaited.
	asked, _ := w.instruct(w.ctx, stopOf(id, count))
	for {
		select {
		case <-ended:
			return
		case <-w.ctx.Done():
			return
		case <-asked:
			retry = time.After(stopRetry)
		case <-retry:
			asked, _ = w.instruct(w.ctx, stopOf(id, count))
		case <-overdue:
			w.retire(limit)
			return
		}
	}
}

// retire ends a worker that is stuck in such a bundle, at no cost to any slot. New bundles go to its
// successor at once. It ends when it has had none for a whole pause, which leaves time for their finalizers.
func (w *worker) retire(pause time.Duration) {
	if w.retired.Swap(true) {
		return
	}
	w.harness.config.Log.Warn("replacing an SDK harness that does not finish a bundle whose work no longer counts", "waited", pause)
	for wasIdle := false; w.pause(pause); {
		idle := w.anyBundle() == ""
		if idle && wasIdle {
			w.lose(errors.New("it was replaced, to end a bundle whose work no longer counts"))
		}
		wasIdle = idle
	}
}

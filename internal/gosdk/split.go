package gosdk

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/window"
)

// splitter stops a splittable DoFn at its next claim, and keeps the rest of its work.
//
// It does so from inside the DoFn's emit call, where the DoFn has surely claimed
// something. Only one that emits nothing for long is split from outside.
type splitter struct {
	started, deadline time.Time
	timer             *time.Timer // nil if there is no time limit

	mu        sync.Mutex
	split     bool
	splitErr  error
	residuals []bundle.Residual
}

// firstPatience is how long past its time limit a DoFn may stay silent. It doubles while splits find no work done.
const firstPatience = 500 * time.Millisecond

// watchClock enforces the bundle's time limit until the function that it returns is called.
func (r *run) watchClock() (stop func()) {
	if r.TimeLimit == 0 {
		return func() {}
	}
	r.started = time.Now()
	r.timer = time.AfterFunc(r.TimeLimit+firstPatience<<r.fruitless, r.splitNow)
	return func() {
		r.timer.Stop()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.split && len(r.residuals) == 1 && bytes.Equal(r.residuals[0].Element, r.Data) {
			r.fruitless = min(r.fruitless+1, 12)
		}
		r.over = true
	}
}

func (r *run) splitIfDue() {
	if r.timer != nil && r.deadline.IsZero() {
		// A DoFn that is slow to resume, such as one that rereads a file, gets as long again to work.
		limit := max(r.TimeLimit, time.Since(r.started))
		r.deadline = time.Now().Add(limit)
		r.timer.Reset(limit + r.TimeLimit)
	}
	if r.Enough != nil && (r.Enough() || r.timer != nil && time.Now().After(r.deadline)) {
		r.splitNow()
	}
}

func (r *run) splitNow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.split || r.over {
		return
	}
	// Outputs also come from FinishBundle, when nothing is left to split and the SDK would wait for an element.
	if snapshot, _ := r.plan.Progress(); !snapshot.Source.ConsumingReceivedData || snapshot.Source.Count > 0 {
		return
	}
	r.split = true
	result, err := r.plan.Split(r.ctx, exec.SplitPoints{BufSize: 1})
	if err != nil {
		r.splitErr = &bundle.Error{Step: r.stage.Steps[0], Message: fmt.Sprintf("splitting a restriction: %v", err)}
	}
	r.keepResiduals(result, 0)
}

func (r *run) keepResiduals(result exec.SplitResult, delay time.Duration) {
	mark := window.MinTime
	for _, estimate := range result.OW { // The Go SDK gives every output the same one.
		mark = window.Time(estimate.GetSeconds()*1000 + int64(estimate.GetNanos())/1e6).Add(0)
	}
	for _, elem := range result.RS {
		r.residuals = append(r.residuals, bundle.Residual{Element: elem, Delay: delay, Watermark: mark})
	}
}

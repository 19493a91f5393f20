package sdk

import (
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/bundle"
	"github.com/weirstream/weir/internal/window"
)

// splitNow makes a splittable DoFn stop at its next claim. It runs inside the
// DoFn's emit call, so the DoFn has claimed something and the bundle makes progress.
func (r *run) splitNow() {
	r.split = true
	// Outputs also come from FinishBundle, when nothing is left to split and the SDK would wait for an element.
	if snapshot, _ := r.plan.Progress(); !snapshot.Source.ConsumingReceivedData || snapshot.Source.Count > 0 {
		return
	}
	result, err := r.plan.Split(r.ctx, exec.SplitPoints{BufSize: 1})
	switch {
	case err != nil:
		_ = r.fail(&bundle.Error{Step: r.stage.Steps[0], Message: fmt.Sprintf("splitting a restriction: %v", err)})
	case !result.Unsuccessful:
		r.keepResiduals(result, 0)
	}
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

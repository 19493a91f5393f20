package fnapi

import (
	"bytes"
	"fmt"
	"time"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// splitRequest asks a splittable DoFn to stop at its next claim, and to hand back the rest of its work.
type splitRequest struct {
	due <-chan time.Time
	// answer is not nil while the request is under way.
	answer <-chan *fnpb.InstructionResponse
	asked  bool
}

// splitRetry is how soon a DoFn that could not be split is asked again.
const splitRetry = 100 * time.Millisecond

// planSplit starts the bundle's clock. An SDK buffers outputs, so the runner cannot
// wait for the first; instead the time doubles while splits find no work done.
func (r *run) planSplit() {
	if r.bundle.TimeLimit > 0 {
		r.split.due = time.After(r.bundle.TimeLimit << r.processor.earlySplits)
	} else if r.canEndEarly() {
		r.bundle.Overdue() // Its time counts from the first call.
		r.split.due = time.After(overdueCheck)
	}
}

func (r *run) splitDue() error {
	if r.canEndEarly() {
		return r.endIfOverdue()
	}
	return r.askToSplit()
}

func (r *run) splitIfEnough() error {
	if r.bundle.Enough == nil || r.split.asked || !r.bundle.Enough() {
		return nil
	}
	return r.askToSplit()
}

func (r *run) askToSplit() (err error) {
	r.split.asked, r.split.due = true, nil
	if r.response != nil {
		return nil
	}
	r.split.answer, err = r.worker.instruct(r.ctx, stopOf(r.id, 1))
	return err
}

// stopOf asks a bundle of count elements to keep as little of its work as it can.
func stopOf(bundleID string, count int) *fnpb.InstructionRequest {
	return &fnpb.InstructionRequest{Request: &fnpb.InstructionRequest_ProcessBundleSplit{
		ProcessBundleSplit: &fnpb.ProcessBundleSplitRequest{
			InstructionId: bundleID,
			DesiredSplits: map[string]*fnpb.ProcessBundleSplitRequest_DesiredSplit{plan.SourceID: {EstimatedInputElements: int64(count)}},
		},
	}}
}

func (r *run) splitDone(answer *fnpb.InstructionResponse) error {
	r.split.answer = nil
	if r.canEndEarly() {
		return r.endedEarly(answer)
	}
	if answer.GetError() != "" {
		// The tracker may have given work up before it failed.
		return userError(r.stage, answer.GetError())
	}
	split := answer.GetProcessBundleSplit()
	for _, channel := range split.GetChannelSplits() {
		if channel.GetFirstResidualElement() == 0 { // The bundle's one element had not been started.
			r.result.Residuals = append(r.result.Residuals, bundle.Residual{Element: r.bundle.Data, Watermark: window.MinTime})
		}
	}
	err := r.keepResiduals(split.GetResidualRoots())
	r.result.Interrupted = len(r.result.Residuals) > 0
	if !r.result.Interrupted && r.response == nil {
		r.split.due = time.After(splitRetry)
	}
	return err
}

func (r *run) keepResiduals(residuals []*fnpb.DelayedBundleApplication) error {
	for _, residual := range residuals {
		rest := residual.GetApplication()
		if !r.stage.Splittable {
			return fmt.Errorf("the SDK harness handed work of %q back, which is not splittable", rest.GetTransformId())
		}
		if err := r.stage.Input.Windows.ParseWhole(rest.GetElement(), r.stage.Input.Coder, &r.outputs.parsed); err != nil {
			return fmt.Errorf("the rest of a restriction: %w", err)
		}
		mark := window.MinTime
		if len(rest.GetOutputWatermarks()) > 0 {
			mark = window.MaxTime
		}
		for _, estimate := range rest.GetOutputWatermarks() {
			mark = min(mark, window.Time(estimate.GetSeconds()*1000+int64(estimate.GetNanos())/1e6).Add(0))
		}
		r.result.Residuals = append(r.result.Residuals, bundle.Residual{Element: rest.GetElement(), Delay: residual.GetRequestedTimeDelay().AsDuration(), Watermark: mark})
	}
	return nil
}

func (r *run) judgeSplit() {
	const mostDoublings = 10
	if rest := r.result.Residuals; r.result.Interrupted && !r.outputs.emitted && bytes.Equal(rest[0].Element, r.bundle.Data) {
		r.processor.earlySplits = min(r.processor.earlySplits+1, mostDoublings)
	} else if r.outputs.emitted {
		r.processor.earlySplits = max(r.processor.earlySplits-1, 0)
	}
}

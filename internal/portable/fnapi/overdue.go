package fnapi

import (
	"fmt"
	"time"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"

	"github.com/weirstream/weir/internal/plan"
)

// overdueCheck is how often a bundle of elements is checked for taking too long. The SDK says nothing between two of them.
const overdueCheck = 50 * time.Millisecond

// canEndEarly reports whether the bundle has elements that a split could leave. The Fn API cannot leave timers.
func (r *run) canEndEarly() bool { return r.bundle.Overdue != nil && r.bundle.Count > 1 }

// endIfOverdue asks the SDK to stop after the element in progress.
func (r *run) endIfOverdue() (err error) {
	if !r.bundle.Overdue() {
		r.split.due = time.After(overdueCheck)
		return nil
	}
	request := stopOf(r.id, r.bundle.Count)
	// A bundle that is slow to start must still do its first element, or none would ever be done.
	wish := request.GetProcessBundleSplit().GetDesiredSplits()[plan.SourceID]
	for i := 1; i < r.bundle.Count; i++ {
		wish.AllowedSplitPoints = append(wish.AllowedSplitPoints, int64(i))
	}
	r.split.due = nil
	r.split.answer, err = r.worker.instruct(r.ctx, request)
	return err
}

// endedEarly takes the answer to endIfOverdue. An SDK that cannot split has given nothing up, and runs the bundle to its end.
func (r *run) endedEarly(answer *fnpb.InstructionResponse) error {
	split := answer.GetProcessBundleSplit()
	for _, channel := range split.GetChannelSplits() {
		done := int(channel.GetFirstResidualElement())
		if done < 1 || channel.GetLastPrimaryElement() != int64(done-1) {
			return fmt.Errorf("the SDK harness has split a bundle of %q inside its element %d, which was not allowed", r.stage.Steps[0], done)
		}
		r.result.Left = max(r.bundle.Count-done, 0)
	}
	if len(split.GetChannelSplits()) == 0 && answer.GetError() == "" && r.response == nil {
		r.split.due = time.After(splitRetry)
	}
	return nil
}

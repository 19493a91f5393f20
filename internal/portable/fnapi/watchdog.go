package fnapi

import (
	"fmt"
	"time"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"

	"github.com/weirstream/weir/internal/portable/metricinfo"
)

// watchdog tells a bundle that hangs from one that is slow.
//
// An SDK buffers outputs and state changes until the bundle ends, so thousands of
// slow elements make no sound. A quiet bundle is asked how many have passed its steps.
type watchdog struct {
	lastSign time.Time
	elements int64
	// progressAnswer is not nil while a request is under way.
	progressAnswer <-chan *fnpb.InstructionResponse
}

// checksPerTimeout is how often a bundle is looked at within the time that it may hang.
const checksPerTimeout = 4

func (r *run) checkForWork() (err error) {
	switch limit, quiet := r.processor.harness.config.Timeouts.Bundle, time.Since(r.watchdog.lastSign); {
	case quiet >= limit:
		r.worker.lose(fmt.Errorf("a bundle has shown no sign of work for %v", limit))
	case r.watchdog.progressAnswer == nil && r.response == nil:
		r.watchdog.progressAnswer, err = r.worker.instruct(r.ctx, progressOf(r.id))
	}
	return err
}

func progressOf(bundleID string) *fnpb.InstructionRequest {
	return &fnpb.InstructionRequest{Request: &fnpb.InstructionRequest_ProcessBundleProgress{
		ProcessBundleProgress: &fnpb.ProcessBundleProgressRequest{InstructionId: bundleID},
	}}
}

func (w *watchdog) progressed(answer *fnpb.InstructionResponse) {
	var elements int64
	for _, count := range metricinfo.Elements(answer.GetProcessBundleProgress().GetMonitoringInfos()) {
		elements += count
	}
	w.progressAnswer = nil
	if elements > w.elements {
		w.elements, w.lastSign = elements, time.Now()
	}
}

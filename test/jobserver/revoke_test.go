package jobserver

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// Both slots of a server wait inside bundles of its one harness, until a second server has taken one over.
func TestRevokingASlotInMidBundleLeavesTheHarnessToTheOthers(t *testing.T) {
	const n = 100
	j := harness.NewJob(t, 2)
	var calls atomic.Int32
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	defer release()
	j.ExpectAll(j.Tap(steps.Numbers(j.S, n), func(context.Context, any) {
		if calls.Add(1) <= 2 {
			<-held
		}
	}), steps.NumberTexts(n))
	options := pipelineOptions{"applicationId": j.Opts.ApplicationID, "internalParallelism": 2}
	first := startServer(j).submit(j.P, options)
	harness.Eventually(t, "both slots to be in a bundle", func() bool { return calls.Load() == 2 })
	second := startServer(j).submit(j.P, options)
	harness.Eventually(t, "the second server to work", func() bool { return calls.Load() > 2 })
	release()
	j.Check(first.done())
	j.Check(second.done())
	if strings.Contains(j.Log.String(), "harness is lost") {
		t.Error("the slot that stayed lost its harness")
	}
}

package recovery

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestAStepSlowerThanBothTimeOutsRunsOnceAndCommits(t *testing.T) {
	j := harness.NewJob(t, 2)
	j.Opts.SessionTimeout, j.Opts.TransactionTimeout = 6*time.Second, 5*time.Second
	var calls atomic.Int32
	j.Expect(j.Tap(steps.Numbers(j.S, 1), func(context.Context, any) {
		calls.Add(1)
		time.Sleep(j.Opts.SessionTimeout + time.Second)
	}), "0")
	j.Run()
	if log := j.Log.String(); calls.Load() != 1 || strings.Contains(log, "going back") {
		t.Errorf("the step ran %d times, want once and with no failed commit", calls.Load())
	}
}

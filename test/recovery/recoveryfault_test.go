//go:build !kafka

package recovery

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

// runWithAborts runs the job on a broker that refuses every third commit.
func runWithAborts(j *harness.Job) beam.PipelineResult {
	j.T.Helper()
	failEvery(j.Broker, 3, kmsg.EndTxn, refuseCommit, kerr.InvalidTxnState)
	res := j.Run()
	if !strings.Contains(j.Log.String(), "going back to the last commit") {
		j.T.Error("no epoch was aborted")
	}
	return res
}

func TestStateTimersPanesAndMetricsSurviveAbortedCommits(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		ints, _ := j.Sequence(remembered)
		rememberEverything(j, ints)
		requireExactMetrics(j, runWithAborts(j))
	})
}

func TestAnAbortedEpochIsNeverFinalized(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		ints, _ := j.Sequence(60)
		finalized := j.Trace()
		beam.ParDo(j.S, &steps.Acknowledge{OnFinalize: j.Hook(finalized.Record)}, beam.Reshuffle(j.S, ints))
		harness.RequireFinalized(t, runWithAborts(j), 60, finalized)
	})
}

func TestATestStreamAndItsClockGoOnAfterAbortedCommits(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := j.Play(
			script.Arrive(1, "a", 1), script.Elapse(40*time.Minute), script.Arrive(2, "a", 2), script.Elapse(40*time.Minute), script.Arrive(3, "a", 4),
			script.WatermarkTo(10), script.Arrive(4, "a", 8))
		hourly := beam.Trigger(trigger.Repeat(trigger.AfterProcessingTime().PlusDelay(time.Hour)))
		j.Expect(steps.Panes(j.S, steps.TenSeconds(j.S, in, hourly)), "a [0,10) [1 2] early 0", "a [0,10) [4] on-time 1/0 last")
		j.RequireDrops(runWithAborts(j), 1, 0)
	})
}

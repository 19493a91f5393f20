//go:build !kafka

package test

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// runWithAborts runs the job on a broker that refuses every third commit.
func (j *job) runWithAborts() beam.PipelineResult {
	j.t.Helper()
	j.broker.failEvery(3, kmsg.EndTxn, refuseCommit, kerr.InvalidTxnState)
	res := j.run()
	if !strings.Contains(j.log.String(), "going back to the last commit") {
		j.t.Error("no epoch was aborted")
	}
	return res
}

func TestStateTimersPanesAndMetricsSurviveAbortedCommits(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		ints, _ := j.drip(remembered)
		rememberEverything(j, ints)
		requireExactMetrics(j, j.runWithAborts())
	})
}

func TestAnAbortedEpochIsNeverFinalized(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		ints, _ := j.drip(60)
		finalized := j.trace()
		beam.ParDo(j.s, &acknowledge{OnFinalize: j.hook(finalized.record)}, beam.Reshuffle(j.s, ints))
		requireFinalized(t, j.runWithAborts(), 60, finalized)
	})
}

func TestATestStreamAndItsClockGoOnAfterAbortedCommits(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := j.play(
			arrive(1, "a", 1), elapse(40*time.Minute), arrive(2, "a", 2), elapse(40*time.Minute), arrive(3, "a", 4),
			watermarkTo(10), arrive(4, "a", 8))
		hourly := beam.Trigger(trigger.Repeat(trigger.AfterProcessingTime().PlusDelay(time.Hour)))
		j.expect(panes(j.s, tenSeconds(j.s, in, hourly)), "a [0,10) [1 2] early 0", "a [0,10) [4] on-time 1/0 last")
		j.requireDrops(j.runWithAborts(), 1, 0)
	})
}

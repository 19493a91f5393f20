package jobserver

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// The step stays slow until one of its slow results has come through a shuffle, which takes a commit.
func TestAStepThatTurnsSlowInAHarnessCommitsAsItGoes(t *testing.T) {
	const count, quickOnes = 5000, 3000
	j := harness.NewJob(t, 1)
	var calls, arrived atomic.Int32
	slow := j.Tap(steps.Numbers(j.S, count), func(context.Context, any) {
		if calls.Add(1) > quickOnes && arrived.Load() <= quickOnes {
			time.Sleep(100 * time.Millisecond) // The rest of the bundle would outlast harness.HangLimit.
		}
	})
	j.ExpectAll(j.Tap(beam.Reshuffle(j.S, slow), func(context.Context, any) { arrived.Add(1) }), steps.NumberTexts(count))
	j.Check(startServer(j).submit(j.P, pipelineOptions{"internalParallelism": 1}).done())
	if made := calls.Load(); made != count {
		t.Errorf("%d calls for %d elements", made, count)
	}
}

package model

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(paneTiming) }

func TestReshuffleKeepsTimestampsAndWindows(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in := events(j.S, event{"a", 1, 1.5}, event{"a", 1, 1.5}, event{"b", 2, 17})
		j.ExpectTimed(beam.Reshuffle(j.S, in), "a: 1 @1.5", "a: 1 @1.5", "b: 2 @17")
		j.ExpectTimed(beam.Reshuffle(j.S, steps.Fixed(j.S, 10*time.Second, in)), "a: 1 @1.5 [0,10)", "a: 1 @1.5 [0,10)", "b: 2 @17 [10,20)")
		j.ExpectTimed(beam.Reshuffle(j.S, sliding(j.S, 5*time.Second, 10*time.Second, in)),
			"a: 1 @1.5 [-5,5)", "a: 1 @1.5 [-5,5)", "a: 1 @1.5 [0,10)", "a: 1 @1.5 [0,10)", "b: 2 @17 [10,20)", "b: 2 @17 [15,25)")
		j.Run()
	})
}

func paneTiming(p beam.PaneInfo, key string, _ int) (string, bool) {
	const onTime = 1
	return key, p.Timing == onTime && p.IsFirst && p.IsLast && p.Index == 0
}

func TestReshuffleKeepsThePaneOfAGroup(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		sums := beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, events(j.S, event{"a", 1, 1})))
		j.Expect(beam.ParDo(j.S, paneTiming, beam.Reshuffle(j.S, sums)), "a: true")
		j.Run()
	})
}

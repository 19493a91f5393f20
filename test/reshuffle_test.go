package test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { declare(paneTiming) }

func TestReshuffleKeepsTimestampsAndWindows(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in := events(j.s, event{"a", 1, 1.5}, event{"a", 1, 1.5}, event{"b", 2, 17})
		j.expectTimed(beam.Reshuffle(j.s, in), "a: 1 @1.5", "a: 1 @1.5", "b: 2 @17")
		j.expectTimed(beam.Reshuffle(j.s, fixed(j.s, 10*time.Second, in)), "a: 1 @1.5 [0,10)", "a: 1 @1.5 [0,10)", "b: 2 @17 [10,20)")
		j.expectTimed(beam.Reshuffle(j.s, sliding(j.s, 5*time.Second, 10*time.Second, in)),
			"a: 1 @1.5 [-5,5)", "a: 1 @1.5 [-5,5)", "a: 1 @1.5 [0,10)", "a: 1 @1.5 [0,10)", "b: 2 @17 [10,20)", "b: 2 @17 [15,25)")
		j.run()
	})
}

func paneTiming(p beam.PaneInfo, key string, _ int) (string, bool) {
	const onTime = 1
	return key, p.Timing == onTime && p.IsFirst && p.IsLast && p.Index == 0
}

func TestReshuffleKeepsThePaneOfAGroup(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		sums := beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, events(j.s, event{"a", 1, 1})))
		j.expect(beam.ParDo(j.s, paneTiming, beam.Reshuffle(j.s, sums)), "a: true")
		j.run()
	})
}

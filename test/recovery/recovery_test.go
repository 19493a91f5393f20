package recovery

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(evenOrOdd) }

func evenOrOdd(n int) (string, int) { return []string{"even", "odd"}[n%2], n }

// remembered is how many ints rememberEverything takes from a sequence.
const remembered = 60

// rememberEverything feeds the ints to every operator that has state, and expects exact results of each.
func rememberEverything(j *harness.Job, ints beam.PCollection) {
	pairs := beam.ParDo(j.S, evenOrOdd, ints)
	var reports []string
	for key, name := range []string{"even", "odd"} {
		for start := 0; start < remembered; start += 30 {
			var values []int
			for v := start + key; v < start+30; v += 2 {
				values = append(values, v)
			}
			reports = append(reports, steps.StateAfter(fmt.Sprintf("%s [%d,%d)", name, start, start+30), values...))
		}
	}
	halves := steps.Fixed(j.S, 30*time.Second, pairs)
	j.ExpectAll(steps.ReportState(j.S, halves), reports)
	j.Expect(steps.SummedPanes(j.S, steps.Sessions(j.S, pairs)), "even [0,68) 870 on-time 0/0 last", "odd [1,69) 900 on-time 0/0 last")
	j.Expect(steps.SummedPanes(j.S, steps.Globally(j.S, pairs, trigger.AfterEndOfWindow().EarlyFiring(trigger.AfterCount(12)), beam.PanesAccumulate())),
		"even 132 early 0", "even 552 early 1", "even 870 on-time 2/0 last", "odd 144 early 0", "odd 576 early 1", "odd 900 on-time 2/0 last")
	j.ExpectTimed(steps.Timers(j.S, pairs, steps.TimerPlans{
		"0":    {{Family: "red", At: 25}, {Family: "blue", Tag: "cleared", At: 55}},
		"red/": {{Family: "blue", At: 50}},
		"44":   {{Family: "blue", Tag: "cleared", Clear: true}},
	}), "even red/ @25", "even blue/ @50")
	values := beam.DropKey(j.S, halves)
	j.Expect(beam.Combine(j.S, steps.Add, beam.ParDo(j.S, steps.PlusSingleton, values, steps.Side(beam.Combine(j.S, steps.Add, values)))), strconv.Itoa(31*435), strconv.Itoa(31*1335))
	beam.ParDo(j.S, steps.Measure, beam.Reshuffle(j.S, ints))
}

// requireExactMetrics checks the metrics of rememberEverything and its sequence.
func requireExactMetrics(j *harness.Job, res beam.PipelineResult) {
	j.T.Helper()
	j.RequireDrops(res, 0, 0)
	all, got := res.Metrics().AllMetrics(), map[string]string{"counters": fmt.Sprint(harness.Counters(res, "shop"))}
	for _, m := range all.Distributions() {
		got[m.Name()] += fmt.Sprint(m.Committed)
	}
	for _, m := range all.Gauges() {
		got[m.Name()] += fmt.Sprint(m.Committed.Value)
	}
	want := map[string]string{"counters": "map[owed:-1770 seen:60]", "sizes": "{60 2070 5 64}", "level": "42", "position": "59"}
	if diff := cmp.Diff(want, got); diff != "" {
		j.T.Errorf("metrics (-want +got):\n%s", diff)
	}
}

func TestStateTimersPanesAndMetricsSurviveRestarts(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		ints, limit := j.Sequence(remembered)
		rememberEverything(j, ints)
		seen := j.Trace(beam.Reshuffle(j.S, beam.Reshuffle(j.S, ints)))
		for _, n := range []int{17, 41} {
			limit.Store(int64(n))
			stop := j.Stream()
			seen.Await(strconv.Itoa(n - 1))
			stop()
		}
		limit.Store(remembered)
		requireExactMetrics(j, j.Run())
	})
}

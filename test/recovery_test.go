package test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/google/go-cmp/cmp"
)

func init() { declare(evenOrOdd) }

func evenOrOdd(n int) (string, int) { return []string{"even", "odd"}[n%2], n }

// remembered is how many ints rememberEverything takes from a drip.
const remembered = 60

// rememberEverything feeds the ints to every operator that has state, and expects exact results of each.
func rememberEverything(j *job, ints beam.PCollection) {
	pairs := beam.ParDo(j.s, evenOrOdd, ints)
	var reports []string
	for key, name := range []string{"even", "odd"} {
		for start := 0; start < remembered; start += 30 {
			var values []int
			for v := start + key; v < start+30; v += 2 {
				values = append(values, v)
			}
			reports = append(reports, stateAfter(fmt.Sprintf("%s [%d,%d)", name, start, start+30), values...))
		}
	}
	halves := fixed(j.s, 30*time.Second, pairs)
	j.expectAll(reportState(j.s, halves), reports)
	j.expect(summedPanes(j.s, sessions(j.s, pairs)), "even [0,68) 870 on-time 0/0 last", "odd [1,69) 900 on-time 0/0 last")
	j.expect(summedPanes(j.s, globally(j.s, pairs, trigger.AfterEndOfWindow().EarlyFiring(trigger.AfterCount(12)), beam.PanesAccumulate())),
		"even 132 early 0", "even 552 early 1", "even 870 on-time 2/0 last", "odd 144 early 0", "odd 576 early 1", "odd 900 on-time 2/0 last")
	j.expectTimed(alarms(j.s, pairs, alarmPlans{
		"0":    {{Family: "red", At: 25}, {Family: "blue", Tag: "cleared", At: 55}},
		"red/": {{Family: "blue", At: 50}},
		"44":   {{Family: "blue", Tag: "cleared", Clear: true}},
	}), "even red/ @25", "even blue/ @50")
	values := beam.DropKey(j.s, halves)
	j.expect(beam.Combine(j.s, add, beam.ParDo(j.s, plusSingleton, values, side(beam.Combine(j.s, add, values)))), strconv.Itoa(31*435), strconv.Itoa(31*1335))
	beam.ParDo(j.s, measure, beam.Reshuffle(j.s, ints))
}

// requireExactMetrics checks the metrics of rememberEverything and its drip.
func requireExactMetrics(j *job, res beam.PipelineResult) {
	j.t.Helper()
	j.requireDrops(res, 0, 0)
	all, got := res.Metrics().AllMetrics(), map[string]string{"counters": fmt.Sprint(counters(res, "shop"))}
	for _, m := range all.Distributions() {
		got[m.Name()] += fmt.Sprint(m.Committed)
	}
	for _, m := range all.Gauges() {
		got[m.Name()] += fmt.Sprint(m.Committed.Value)
	}
	want := map[string]string{"counters": "map[owed:-1770 seen:60]", "sizes": "{60 2070 5 64}", "level": "42", "position": "59"}
	if diff := cmp.Diff(want, got); diff != "" {
		j.t.Errorf("metrics (-want +got):\n%s", diff)
	}
}

func TestStateTimersPanesAndMetricsSurviveRestarts(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		ints, flow := j.drip(remembered)
		rememberEverything(j, ints)
		seen := j.trace(beam.Reshuffle(j.s, beam.Reshuffle(j.s, ints)))
		for _, n := range []int{17, 41} {
			flow.Store(int64(n))
			stop := j.stream()
			seen.await(strconv.Itoa(n - 1))
			stop()
		}
		flow.Store(remembered)
		requireExactMetrics(j, j.run())
	})
}

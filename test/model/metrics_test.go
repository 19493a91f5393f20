package model

import (
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestTheResultHasEachStepsMetricsOverAllSlots(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		j.Opts.MaxBundleSize = 9
		beam.ParDo(j.S.Scope("Few"), steps.Measure, steps.Numbers(j.S, 3))
		beam.ParDo(j.S.Scope("Many"), steps.Measure, steps.Numbers(j.S, 100))
		all := j.Run().Metrics().AllMetrics()

		var got []string
		for _, m := range all.Counters() {
			got = append(got, fmt.Sprintln(m.Transform(), m.Namespace(), m.Name(), m.Result()))
		}
		for _, m := range all.Distributions() {
			got = append(got, fmt.Sprintln(m.Transform(), m.Namespace(), m.Name(), m.Result()))
		}
		for _, m := range all.Gauges() {
			got = append(got, fmt.Sprintln(m.Transform(), m.Namespace(), m.Name(), m.Result().Value))
		}
		want := []string{
			"Few/steps.Measure shop owed -3\n", "Few/steps.Measure shop seen 3\n",
			"Many/steps.Measure shop owed -4950\n", "Many/steps.Measure shop seen 100\n",
			"Few/steps.Measure shop sizes {3 18 5 7}\n", "Many/steps.Measure shop sizes {100 5450 5 104}\n",
			"Few/steps.Measure shop level 42\n", "Many/steps.Measure shop level 42\n",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("metrics (-want +got):\n%s", diff)
		}
	})
}

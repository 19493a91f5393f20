package test

import (
	"context"
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
)

func init() { declare(measure) }

func measure(ctx context.Context, n int) int {
	beam.NewCounter("shop", "seen").Inc(ctx, 1)
	beam.NewCounter("shop", "owed").Dec(ctx, int64(n))
	beam.NewDistribution("shop", "sizes").Update(ctx, int64(n)+5)
	beam.NewGauge("shop", "level").Set(ctx, 42)
	return n
}

func TestTheResultHasEachStepsMetricsOverAllSlots(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		j.opts.MaxBundleSize = 9
		beam.ParDo(j.s.Scope("Few"), measure, numbers(j.s, 3))
		beam.ParDo(j.s.Scope("Many"), measure, numbers(j.s, 100))
		all := j.run().Metrics().AllMetrics()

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
			"Few/test.measure shop owed -3\n", "Few/test.measure shop seen 3\n",
			"Many/test.measure shop owed -4950\n", "Many/test.measure shop seen 100\n",
			"Few/test.measure shop sizes {3 18 5 7}\n", "Many/test.measure shop sizes {100 5450 5 104}\n",
			"Few/test.measure shop level 42\n", "Many/test.measure shop level 42\n",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("metrics (-want +got):\n%s", diff)
		}
	})
}

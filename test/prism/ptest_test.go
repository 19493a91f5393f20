package prism

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestPtestRunsATestStreamAndFailsWhenItsAssertionIsFalse(t *testing.T) {
	run := func(want int) error {
		j := harness.NewJob(t, 4)
		harness.SetFlags(t, map[string]string{
			"runner": "weir", "weir_bootstrap_servers": j.Broker.Addr, "weir_application_id": j.Opts.ApplicationID, "weir_state_dir": j.Opts.StateDir,
		})
		in := j.TestStream(script.Elements(1, 1, 2), script.WatermarkTo(10), script.Elements(2, 4))
		sums := beam.Combine(j.S, steps.Add, steps.TenSeconds(j.S, in))
		passert.Equals(j.S, beam.WindowInto(j.S, window.NewGlobalWindows(), sums), want)
		return ptest.Run(j.P)
	}
	if err := run(3); err != nil {
		t.Error(err)
	}
	harness.RequireError(t, run(7), "weir", "1 missing entries")
}

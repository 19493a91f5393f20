// This file links Prism, which would double the time of the race build.
//go:build !race

package test

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
)

func TestPtestRunsATestStreamAndFailsWhenItsAssertionIsFalse(t *testing.T) {
	run := func(want int) error {
		j := newJob(t, 4)
		setFlags(t, map[string]string{
			"runner": "weir", "weir_bootstrap_servers": j.broker.addr, "weir_application_id": j.opts.ApplicationID, "weir_state_dir": j.opts.StateDir,
		})
		in := j.testStream(elements(1, 1, 2), watermarkTo(10), elements(2, 4))
		sums := beam.Combine(j.s, add, tenSeconds(j.s, in))
		passert.Equals(j.s, beam.WindowInto(j.s, window.NewGlobalWindows(), sums), want)
		return ptest.Run(j.p)
	}
	if err := run(3); err != nil {
		t.Error(err)
	}
	requireError(t, run(7), "weir", "1 missing entries")
}

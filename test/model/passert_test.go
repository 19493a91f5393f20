package model

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestPassertPassesOnlyWhatIsTrue(t *testing.T) {
	type assertion func(s beam.Scope, col beam.PCollection)
	for name, c := range map[string]struct {
		assert       assertion
		right, wrong int // sizes of the collection
		says         string
	}{
		"a missing element":  {func(s beam.Scope, c beam.PCollection) { passert.Equals(s, c, 0, 1, 2) }, 3, 2, "1 missing entries"},
		"an extra element":   {func(s beam.Scope, c beam.PCollection) { passert.Equals(s, c, 0, 1, 2) }, 3, 4, "1 unexpected entries"},
		"no elements at all": {func(s beam.Scope, c beam.PCollection) { passert.Equals(s, c, 0, 1, 2) }, 3, 0, "3 missing entries"},
		"a count":            {func(s beam.Scope, c beam.PCollection) { passert.Count(s, c, "ints", 3) }, 3, 5, "= 5, want 3"},
		"emptiness":          {func(s beam.Scope, c beam.PCollection) { passert.Empty(s, c) }, 0, 1, "want empty"},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
				c.assert(j.S, steps.Numbers(j.S, c.wrong))
				j.Fails(c.says)

				j = harness.NewJob(t, j.Opts.Parallelism)
				c.assert(j.S, steps.Numbers(j.S, c.right))
				j.Run()
			})
		})
	}
}

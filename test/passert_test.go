package test

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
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
			eachParallelism(t, func(t *testing.T, j *job) {
				c.assert(j.s, numbers(j.s, c.wrong))
				j.fails(c.says)

				j = newJob(t, j.opts.Parallelism)
				c.assert(j.s, numbers(j.s, c.right))
				j.run()
			})
		})
	}
}

package model

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(bothSigns) }

func bothSigns(n int, plus, minus func(int)) {
	plus(n)
	minus(-n)
}

// Each case ends in a GroupByKey, which would lose elements to a watermark that ran ahead of them.
func TestFlattenGivesEveryElementOfEveryInput(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		s := j.S
		gathered := func(cols ...beam.PCollection) beam.PCollection {
			return beam.GroupByKey(s, beam.AddFixedKey(s, beam.Flatten(s, cols...)))
		}
		a, c := beam.Create(s, 1, 2), beam.Create(s, 5)
		b := beam.Reshuffle(s, beam.Reshuffle(s, beam.Create(s, 3, 4)))
		plus, minus := beam.ParDo2(s, bothSigns, b)

		j.Expect(gathered(a, b), "0: [1 2 3 4]")
		j.Expect(gathered(b, c), "0: [3 4 5]")
		j.Expect(gathered(a, a), "0: [1 1 2 2]")
		j.Expect(gathered(beam.Flatten(s, a, b), c), "0: [1 2 3 4 5]")
		j.Expect(gathered(a, beam.ParDo(s, steps.DropAll, b)), "0: [1 2]")
		j.Expect(gathered(plus, minus), "0: [-3 -4 3 4]")
		j.Expect(gathered(beam.Impulse(s), beam.Impulse(s)), "0: [[] []]")
		j.Run()
	})
}

package jobserver

import (
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestAServedCombinerTakesEveryKindOfKey(t *testing.T) {
	j := harness.NewJob(t, 2)
	j.ExpectAll(steps.SumsUnderEveryKindOfKey(j.S))
	j.Check(startServer(j).submit(j.P, nil).done())
}

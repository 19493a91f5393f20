package model

import (
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestACombinerTakesEveryKindOfKey(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		j.ExpectAll(steps.SumsUnderEveryKindOfKey(j.S))
		j.Run()
	})
}

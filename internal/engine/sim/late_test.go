package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/engine/sim"
)

func init() {
	register.Function2x0(twelveOf)
	register.Emitter1[string]()
	register.Function1x1(failedInput)
	register.Function2x1(sizeOfGroup)
	register.Iter1[string]()
}

func twelveOf(v string, emit func(string)) {
	for range 12 {
		emit(v)
	}
}

func failedInput(f weir.Failure) string { return f.InputElement }

// A stage that comes back with a backlog has not heard its input's watermark, though the grouping behind it has.
func TestLateElementsInABacklogAreFailuresAfterACrash(t *testing.T) {
	const lateOnes = "b c d e f g"
	job := sim.Config{Plan: planned(t, func(s beam.Scope) {
		in := play(t, s, "a@1 |10 "+strings.ReplaceAll(lateOnes+" ", " ", "@2 ")+"z@11")
		res := weir.Of[string](s, beam.Reshuffle(s, beam.ParDo(s, twelveOf, in))).WindowInto("Window", tenMillis).Result()
		see(s, "late", beam.ParDo(s, failedInput, res.Failures))
		see(s, "groups", beam.ParDo(s, sizeOfGroup, beam.GroupByKey(s, beam.AddFixedKey(s, res.Output))))
	})}
	late := counts{}
	for v := range strings.FieldsSeq(lateOnes) {
		late[v] = 12
	}
	survives(t, job, 20, map[string]counts{"late": late, "groups": {"12 of a": 1, "12 of z": 1}}, func(*testing.T, *sim.Cluster) {})
}

func sizeOfGroup(_ int, next func(*string) bool) string {
	n, v := 0, ""
	for next(&v) {
		n++
	}
	return fmt.Sprint(n, " of ", v)
}

package sim_test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	register.Function2x1(lastOfGroup)
	register.Function2x0(onlyQuestions)
	register.Function2x0(notQuestions)
}

func lastOfGroup(_ string, next func(*string) bool) string {
	all := sorted(next)
	return all[len(all)-1:]
}

func onlyQuestions(v string, emit func(string)) {
	if v[0] == '?' {
		emit(v)
	}
}

func TestTheLatestPanesOfASideInputSurviveCrashesAndReordering(t *testing.T) {
	pipeline := marshal(t, func(s beam.Scope) {
		events, lateness := play(t, s, "a1@1 b1@2 c1@3 |12 a2@4 ?7@5 b3@6 c2@6 ?8@7"), beam.AllowedLateness(10*time.Millisecond)
		in := beam.WindowInto(s, tenMillis, events, lateness, beam.PanesAccumulate())
		last := beam.ParDo(s, lastOfGroup, beam.GroupByKey(s, beam.ParDo(s, byFirstLetter, beam.ParDo(s, notQuestions, in))))
		questions := beam.ParDo(s, onlyQuestions, in)
		see(s, "keys", beam.ParDo(s, withSide, questions, beam.SideInput{Input: beam.Reshuffle(s, last)}))

		whole := beam.WindowInto(s, tenMillis, beam.ParDo(s, notQuestions, events), lateness, beam.PanesAccumulate(), beam.Trigger(trigger.Repeat(trigger.AfterCount(2))))
		see(s, "whole", beam.ParDo(s, withSide, questions, beam.SideInput{Input: whole}))
	})
	underFaults(t, pipeline, 25, "GQHT", map[string]counts{
		"keys":  once("?7 sees 1 1 2", "?8 sees 2 2 3"),
		"whole": once("?7 sees a1 a2 b1 c1", "?8 sees a1 a2 b1 b3 c1 c2"),
	})
}

func notQuestions(v string, emit func(string)) {
	if v[0] != '?' {
		emit(v)
	}
}

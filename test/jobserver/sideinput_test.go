package jobserver

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(askOrTell, answerFromSide) }

func askOrTell(key string, v int, ask func(int), tell func(string, int)) {
	if key == "?" {
		ask(v)
	} else {
		tell(key, v)
	}
}

func answerFromSide(n int, side func(*int) bool) (int, string) { return n, steps.SortedText(side) }

func TestInAHarnessALatePaneReplacesOnlyWhatItsOwnKeyGaveToASideInput(t *testing.T) {
	j := harness.NewJob(t, 2)
	in := j.Play(script.Arrive(1, "a", 1), script.Arrive(1, "b", 20), script.Arrive(1, "c", 300), script.WatermarkTo(11), script.Arrive(2, "a", 4), script.Arrive(2, "?", 0))
	questions, pairs := beam.ParDo2(j.S, askOrTell, steps.TenSeconds(j.S, in, beam.AllowedLateness(5*time.Second), beam.PanesAccumulate()))
	sums := beam.CombinePerKey(j.S, steps.Add, pairs)
	for _, side := range []beam.PCollection{
		beam.DropKey(j.S, sums), beam.DropKey(j.S, beam.Reshuffle(j.S, sums)), beam.DropKey(j.S, beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, pairs))),
	} {
		j.Expect(beam.ParDo(j.S, answerFromSide, questions, steps.Side(side)), "0: [20 300 5]")
	}
	j.Check(startServer(j).submit(j.P, nil).done())
}

func TestTheClientIsWarnedOfAGroupingThatWaitsForAnUnboundedInputToEnd(t *testing.T) {
	j := harness.NewJob(t, 1)
	ints, _ := j.Sequence(2)
	beam.Combine(j.S.Scope("Total"), steps.Add, ints)
	said := startServer(j).submit(j.P, nil).await(jobpb.JobState_DONE)
	for where, text := range map[string]string{"the client": said, "the server's log": j.Log.String()} {
		if !strings.Contains(text, "will never emit") || !strings.Contains(text, "Total/") {
			t.Errorf("%s has no warning:\n%s", where, text)
		}
	}
}

package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/kafkaio"
)

func init() { register.Function1x1(toMirror) }

func toMirror(r kafkaio.Record) kafkaio.Record {
	r.Topic = "mirror-of-" + r.Topic
	return r
}

// patternToTopics mirrors each topic of a pattern, and writes what groups make of them all.
func patternToTopics(s beam.Scope) {
	records := kafkaio.ReadPattern(s, nowhere, `in\..*`, kafkaio.Except(`.*\.other`),
		kafkaio.OutOfOrder(outOfOrder*time.Millisecond), kafkaio.IdleTimeout(2*time.Second), kafkaio.MaxAhead(time.Hour))
	kafkaio.WriteTopics(s, nowhere, []string{"mirror-of-in.0", "mirror-of-in.1", "mirror-of-in.2"}, beam.ParDo(s, toMirror, records))
	windowed := beam.WindowInto(s, beamwindow.NewFixedWindows(windowSize*time.Millisecond), beam.ParDo(s, valueOf, records))
	total := beam.SideInput{Input: stats.Sum(s, beam.ParDo(s, numberOf, windowed))}
	publish(s, "groups", beam.ParDo(s, describeGroup, beam.GroupByKey(s, beam.ParDo(s, byFirstLetter, windowed)), total))
}

// survivesOnTopics gives each partition of the traffic a topic of its own, with two partitions.
func survivesOnTopics(t *testing.T, change func(i int, a *sim.Arrival)) {
	job, want := sim.Config{Plan: planned(t, patternToTopics), Input: traffic()}, map[string]counts{"weir.runner": {}}
	for i := range job.Input {
		a := &job.Input[i]
		a.Topic, a.Partition = fmt.Sprint("in.", a.Partition), int32(i/3%2)
		change(i, a)
		mirror := "topic mirror-of-" + a.Topic
		if want[mirror] == nil {
			want[mirror] = counts{}
		}
		want[mirror][string(a.Value)]++
	}
	want["topic groups"] = groupsOf(job.Input)
	unread := arrival(0, 0, 0, "unread")
	unread.Topic = "in.other"
	job.Input = append([]sim.Arrival{unread}, job.Input...)
	survives(t, job, 30, want, func(*testing.T, *sim.Cluster) {})
}

func TestTheTopicsOfAPatternSurviveCrashesAndReordering(t *testing.T) {
	survivesOnTopics(t, func(int, *sim.Arrival) {})
}

// The slots find the topics at different times, and the first must not make the others' records late.
func TestTopicsThatAppearWithABacklogSurviveCrashesAndReordering(t *testing.T) {
	survivesOnTopics(t, func(_ int, a *sim.Arrival) { a.At, a.Creates = 14_000, 2 })
}

package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/kafkaio"
)

func init() {
	register.Function1x1(recordOf)
	register.Function4x1(describeGroup)
	register.DoFn3x2[state.Provider, string, string, string, error](&numberingFn{})
}

func recordOf(v string) kafkaio.Record { return kafkaio.Record{Value: []byte(v)} }

func publish(s beam.Scope, topic string, values beam.PCollection) {
	kafkaio.Write(s, nowhere, topic, beam.ParDo(s, recordOf, values))
}

func describeGroup(w beam.Window, _ string, next func(*string) bool, total int64) string {
	return fmt.Sprintf("%d: %s of %d", w.MaxTimestamp()+1, sorted(next), total)
}

// numberingFn counts each key's elements, for ever.
type numberingFn struct{ Count state.Value[int64] }

func (fn *numberingFn) ProcessElement(sp state.Provider, key, _ string) (string, error) {
	n, _, err := fn.Count.Read(sp)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(key, n), fn.Count.Write(sp, n+1)
}

const (
	outOfOrder = 400
	windowSize = 2000
)

// topicToTopics copies the topic "in", and writes what groups, a combiner with a side input, sessions and user state make of it.
func topicToTopics(s beam.Scope) {
	// The input's last record closes the windows from ahead of the clock, as it did when the fixtures were written.
	records := kafkaio.Read(s, nowhere, "in", kafkaio.OutOfOrder(outOfOrder*time.Millisecond), kafkaio.IdleTimeout(2*time.Second), kafkaio.MaxAhead(time.Hour))
	kafkaio.Write(s, nowhere, "copy", records)
	values := beam.ParDo(s, valueOf, records)
	windowed := beam.WindowInto(s, beamwindow.NewFixedWindows(windowSize*time.Millisecond), values)

	g := s.Scope("groups")
	total := beam.SideInput{Input: stats.Sum(g, beam.ParDo(g, numberOf, windowed))}
	publish(g, "groups", beam.ParDo(g, describeGroup, beam.GroupByKey(g, beam.ParDo(g, byFirstLetter, windowed)), total))

	g = s.Scope("sessions")
	sessions := beam.WindowInto(g, beamwindow.NewSessions(1500*time.Millisecond), values)
	publish(g, "sessions", beam.ParDo(g, describePane, beam.GroupByKey(g, beam.ParDo(g, byFirstLetter, sessions))))

	g = s.Scope("state")
	publish(g, "state", collected(g, windowed))

	g = s.Scope("numbers")
	publish(g, "numbers", beam.ParDo(g, &numberingFn{Count: state.MakeValueState[int64]("count")}, beam.ParDo(g, byFirstLetter, values)))
}

func arrival(at, eventTime int, partition int, value string) sim.Arrival {
	return sim.Arrival{At: window.Time(at), Record: spec.Record{Topic: "in", Partition: int32(partition), Timestamp: int64(eventTime), Value: []byte(value)}}
}

// traffic is twelve seconds of records, all on time but out of order. The last of three
// partitions is silent from the third second to the ninth. A record far ahead then closes the windows.
func traffic() []sim.Arrival {
	var all []sim.Arrival
	for i := range 48 {
		at, partition := 1000+250*i, i%3
		if partition == 2 && at > 3000 && at < 9000 {
			partition = i % 2
		}
		all = append(all, arrival(at, at-i*i*37%(outOfOrder+1), partition, fmt.Sprintf("%c%d", 'a'+i*(i+1)/2%8, i)))
	}
	return append(all, arrival(13_000, 60_000, 0, "z"))
}

// groupsOf is what the topic "groups" must have once all but the last arrival's window has closed.
func groupsOf(input []sim.Arrival) counts {
	type group struct {
		end int64
		key byte
	}
	groups, totals, want := map[group][]string{}, map[int64]int{}, counts{}
	for _, a := range input[:len(input)-1] {
		g := group{(a.Timestamp/windowSize + 1) * windowSize, a.Value[0]}
		groups[g] = append(groups[g], string(a.Value))
		totals[g.end] += len(a.Value)
	}
	for g, values := range groups {
		slices.Sort(values)
		want[fmt.Sprintf("%d: %s of %d", g.end, strings.Join(values, " "), totals[g.end])]++
	}
	return want
}

func TestTopicsSurviveCrashesAndReordering(t *testing.T) {
	job := sim.Config{Plan: planned(t, topicToTopics), Input: traffic()}
	survives(t, job, 40, map[string]counts{"topic groups": groupsOf(job.Input), "weir.runner": {}}, func(t *testing.T, c *sim.Cluster) {
		copied := make([][]string, 3)
		for _, r := range c.Topic("copy", 1).Partitions[0] {
			from := job.Input[slices.IndexFunc(job.Input, func(a sim.Arrival) bool { return string(a.Value) == string(r.Value) })].Partition
			copied[from] = append(copied[from], string(r.Value))
		}
		for i, records := range c.Topic("in", 3).Partitions {
			if !slices.EqualFunc(records, copied[i], func(r spec.Record, v string) bool { return string(r.Value) == v }) {
				t.Fatalf("partition %d was copied as %q", i, copied[i])
			}
		}
	})
}

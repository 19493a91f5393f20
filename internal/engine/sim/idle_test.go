package sim_test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/kafkaio"
)

func init() { register.Function1x1(valueOf) }

func valueOf(r kafkaio.Record) string { return string(r.Value) }

var nowhere = kafkaio.Cluster{BootstrapServers: []string{"127.0.0.1:1"}}

// topicValues reads a topic whose partitions go idle after two ticks.
func topicValues(s beam.Scope, topic string, opts ...kafkaio.ReadOption) beam.PCollection {
	s = s.Scope(topic)
	opts = append([]kafkaio.ReadOption{kafkaio.OutOfOrder(0), kafkaio.IdleTimeout(2 * time.Second)}, opts...)
	return beam.ParDo(s, valueOf, kafkaio.Read(s, nowhere, topic, opts...))
}

// streamWorld groups the topic "in", of three partitions, in windows of 10 ms.
func streamWorld(t *testing.T, slots int, opts ...kafkaio.ReadOption) world {
	w := world{t, sim.New(sim.Config{Harness: inProcess, Slots: slots, Plan: planned(t, func(s beam.Scope) {
		see(s, "groups", beam.ParDo(s, joinGroup, grouped(s.Scope("group"), topicValues(s, "in", opts...))))
	})})}
	w.Topic("in", 3)
	must(t, w.Settle(t.Context()))
	return w
}

func (w world) produce(topic string, partition int, at int64, value string) {
	w.Topic(topic, partition+1).Append(partition, spec.Record{Timestamp: at, Value: []byte(value)})
}

func (w world) ticks(n int, stalled ...int) {
	for range n {
		w.tick(stalled...)
	}
}

func TestAQuietPartitionBlocksWindowsOnlyUntilItIsIdle(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := streamWorld(t, slots)
		w.produce("in", 0, 5, "a")
		w.produce("in", 0, 15, "b")
		w.tick()
		w.wantWatermark("group", "grouping", window.MinTime)

		for at := int64(16); at < 20; at++ { // Partition 0 stays active.
			w.produce("in", 0, at, "")
			w.tick()
		}
		w.wantSeen("groups", counts{"10:a": 1})
	})
}

func TestIdlePartitionsGoNoFurtherThanTheHighest(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := streamWorld(t, slots)
		w.produce("in", 0, 5, "a")
		w.produce("in", 1, 25, "b")
		w.ticks(30)
		w.wantWatermark("group", "grouping", 25)
		w.wantSeen("groups", counts{"10:a": 1})

		before := w.Sent()
		w.ticks(30)
		if w.Sent() != before {
			t.Errorf("an idle pipeline sent %d records", w.Sent()-before)
		}
	})
}

func TestIdlePartitionsCanFollowTheClock(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := streamWorld(t, slots, kafkaio.FollowClock(), kafkaio.OutOfOrder(3*time.Second))
		w.produce("in", 1, 25, "b")
		w.ticks(10)
		w.wantWatermark("group", "grouping", 7000)
		w.wantSeen("groups", counts{"30:b": 1})
	})
}

func TestAPartitionWithABacklogIsNeverIdle(t *testing.T) {
	for stalled := range 4 {
		w := streamWorld(t, 4)
		w.ticks(5) // Every slot has now said that it is idle.
		for partition := range 3 {
			w.produce("in", partition, 5, "a")
			w.produce("in", partition, 1000, "z")
		}
		w.ticks(20, stalled)
		w.ticks(3)
		w.wantSeen("groups", counts{"10:aaa": 1})
		w.wantSeen("weir.runner", counts{})
	}
}

func TestAQuietTopicDoesNotBlockAFlatten(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := world{t, sim.New(sim.Config{Harness: inProcess, Slots: slots, Plan: planned(t, func(s beam.Scope) {
			flatten(s, "both", topicValues(s, "busy"), beam.Reshuffle(s, topicValues(s, "quiet")))
		})})}
		w.Topic("quiet", 2)
		w.produce("busy", 0, 5, "a")
		for at := int64(10); at < 20; at++ {
			w.produce("busy", 0, at, "")
			w.tick()
		}
		w.wantSeen("both", counts{"10:a": 1})
	})
}

func TestANewPartitionIsReadFromItsBeginning(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := streamWorld(t, slots, kafkaio.StartAtLatest())
		w.produce("in", 3, 5, "a")
		w.produce("in", 3, 15, "b")
		w.ticks(12)
		w.wantSeen("groups", counts{"10:a": 1})
	})
}

func TestPartitionsAreAsFarAsTheirSlowest(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := streamWorld(t, slots, kafkaio.OutOfOrder(4*time.Millisecond))
		for partition, at := range []int64{50, 12, 70} {
			w.produce("in", partition, at, "a")
			w.produce("in", partition, 9, "b")
		}
		w.Now += 200 // A slot without a partition follows at once.
		must(t, w.Settle(t.Context()))
		w.wantWatermark("group", "grouping", 8)
		w.wantSeen("weir.runner", counts{})
	})
}

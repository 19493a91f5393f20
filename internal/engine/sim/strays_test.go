package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/kafkaio"
)

// The simulation's clock starts at 0, so this is in the future, and the first second is not.
const nextHour = 3_600_000

func (w world) crashAll() {
	for slot := range w.Config.Slots {
		must(w, w.Crash(w.Context(), slot))
	}
}

// withAndWithoutCrashes runs a scenario whose pause is long enough for every partition to go idle.
func withAndWithoutCrashes(t *testing.T, test func(t *testing.T, slots int, pause func(world))) {
	t.Run("running", func(t *testing.T) {
		scenario(t, func(t *testing.T, slots int) { test(t, slots, func(w world) { w.ticks(10) }) })
	})
	t.Run("crashing", func(t *testing.T) {
		scenario(t, func(t *testing.T, slots int) {
			test(t, slots, func(w world) {
				w.tick()
				w.crashAll()
				w.ticks(10)
				w.crashAll()
			})
		})
	})
}

func TestStrayTimesMakeNoOtherRecordLate(t *testing.T) {
	type record struct {
		partition int
		at        int64
	}
	for name, c := range map[string]struct {
		first  []record
		strays int64
	}{
		"among others":                   {[]record{{0, 1}, {0, nextHour}, {0, 2}, {1, 2}}, 1},
		"at a partition's end":           {[]record{{0, 1}, {0, nextHour}, {0, 2 * nextHour}}, 2},
		"at a partition's start":         {[]record{{0, nextHour}, {0, 2 * nextHour}, {0, 1}}, 2},
		"the only record of all":         {[]record{{2, nextHour}}, 1},
		"one in each partition":          {[]record{{0, nextHour}, {1, nextHour + 1}, {2, nextHour + 2}}, 3},
		"all that one partition has had": {[]record{{0, 1}, {1, nextHour}, {1, 2 * nextHour}, {1, 3 * nextHour}}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutCrashes(t, func(t *testing.T, slots int, pause func(world)) {
				w := streamWorld(t, slots)
				for _, r := range c.first {
					w.produce("in", r.partition, r.at, "")
				}
				pause(w)
				for partition := range 3 {
					w.produce("in", partition, 15, "a")
					w.produce("in", partition, 25, "")
				}
				pause(w)
				w.wantWatermark("group", "grouping", 25)
				w.wantSeen("weir.runner", counts{"stray_times": c.strays})
				if got := seen(w.Metrics(), "groups"); got["20:aaa"] != 1 {
					t.Errorf("the groups are %v", got)
				}
			})
		})
	}
}

func TestStrayTimesDoNotReachAnotherTopic(t *testing.T) {
	withAndWithoutCrashes(t, func(t *testing.T, slots int, pause func(world)) {
		w := world{t, sim.New(sim.Config{Harness: inProcess, Slots: slots, Plan: planned(t, func(s beam.Scope) {
			flatten(s, "both", topicValues(s, "sound"), beam.Reshuffle(s, topicValues(s, "astray")))
		})})}
		w.produce("sound", 0, 11, "a")
		w.produce("astray", 1, nextHour, "")
		w.produce("astray", 1, 2*nextHour, "")
		pause(w)
		w.produce("sound", 0, 12, "a")
		w.produce("astray", 0, 13, "a")
		w.produce("sound", 0, 25, "")
		pause(w)
		w.wantSeen("both", counts{"20:aaa": 1})
		w.wantSeen("weir.runner", counts{"stray_times": 2})
	})
}

func TestAPartitionThatKeepsGettingStraysHoldsNoWindow(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := streamWorld(t, slots)
		w.produce("in", 0, 5, "a")
		for i := range int64(8) {
			w.produce("in", 0, 11+i, "")
			w.produce("in", 1, (i+1)*nextHour, "")
			w.tick()
		}
		w.wantSeen("groups", counts{"10:a": 1})
	})
}

func TestAStreamWithASkewedClockIsNotPulledToAStray(t *testing.T) {
	const ahead = 50_000
	for name, partition := range map[string]int{"among its first records": 0, "alone in a partition": 1} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutCrashes(t, func(t *testing.T, slots int, pause func(world)) {
				w := streamWorld(t, slots)
				w.produce("in", 0, ahead, "")
				w.produce("in", partition, nextHour, "")
				w.produce("in", 0, ahead+2000, "")
				pause(w)
				w.wantWatermark("group", "grouping", ahead+2000)
			})
		})
	}
}

func TestAPartitionIsNotPulledPastItsOwnSkewedClock(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := streamWorld(t, slots)
		w.produce("in", 0, 1, "")
		w.produce("in", 1, 1, "")
		for second := range int64(10) {
			if second == 4 {
				for range 1000 {
					w.produce("in", 0, 50_000, "")
				}
			}
			w.produce("in", 1, 1000*second+5000, "a")
			w.tick()
		}
		w.ticks(10)
		want := counts{"10:": 1}
		for second := range 10 {
			want[fmt.Sprintf("%d:a", 1000*second+5010)] = 1
		}
		w.wantSeen("groups", want)
	})
}

func TestAStreamThatIsWhollyInTheFutureClosesItsWindows(t *testing.T) {
	for name, partitions := range map[string][2]int{"in one partition": {1, 1}, "one record in each of two": {0, 2}} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutCrashes(t, func(t *testing.T, slots int, pause func(world)) {
				w := streamWorld(t, slots)
				w.produce("in", partitions[0], nextHour, "a")
				pause(w)
				w.produce("in", partitions[1], nextHour+5000, "b")
				pause(w)
				w.wantSeen("groups", counts{"3600010:a": 1})
				w.produce("in", 0, 100*nextHour, "")
				pause(w)
				w.wantSeen("groups", counts{"3600010:a": 1, "3605010:b": 1})
			})
		})
	}
}

func TestAStreamInTheFutureNeedsNoIdlePartitionAndGoesByItsSlowest(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := streamWorld(t, slots, kafkaio.IdleTimeout(time.Hour))
		w.produce("in", 0, nextHour, "a")
		for partition := range 3 {
			w.produce("in", partition, nextHour+5000+int64(partition), "")
		}
		w.ticks(4)
		w.wantWatermark("group", "grouping", nextHour+5000)
		w.wantSeen("groups", counts{"3600010:a": 1})
	})
}

func TestMaxJumpGuardsABackfill(t *testing.T) {
	withAndWithoutCrashes(t, func(t *testing.T, slots int, pause func(world)) {
		w := streamWorld(t, slots, kafkaio.MaxJump(50*time.Millisecond))
		for _, at := range []int64{900, 1, 2, 800} {
			w.produce("in", 0, at, "")
		}
		pause(w)
		w.produce("in", 1, 15, "a")
		w.produce("in", 1, 25, "")
		pause(w)
		w.wantSeen("groups", counts{"10:": 1, "20:a": 1})
		w.wantSeen("weir.runner", counts{"stray_times": 2})
	})
}

package sim_test

import (
	"strconv"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/kafkaio"
)

// These tests copy numbered records to the topic "copy", and rescale from one slot to one for each partition.

const numberedPartitions, numberedRecords = 3, 90

func init() {
	beam.RegisterFunction(copyOfValue)
	beam.RegisterFunction(copyWithSide)
}

func copyOfValue(r kafkaio.Record) kafkaio.Record { return kafkaio.Record{Value: r.Value} }

func copyWithSide(r kafkaio.Record, _ func(*string) bool) kafkaio.Record { return copyOfValue(r) }

// numbered has records for "in", and if there is another topic, its last partition's go there.
func numbered(at func(i int) int, other string) (input []sim.Arrival) {
	for i := range numberedRecords {
		a := arrival(at(i), 0, i%numberedPartitions, strconv.Itoa(i))
		if other != "" && a.Partition == numberedPartitions-1 {
			a.Topic, a.Partition = other, 0
		}
		input = append(input, a)
	}
	return input
}

func requireCopiedInOrder(t *testing.T, c *sim.Cluster) {
	t.Helper()
	finish(t, c, sim.Change{Plan: c.Config.Plan, Slots: numberedPartitions}, counts{})
	next, copied := []int{0, 1, 2}, c.Topic("copy", 1).Partitions[0]
	if len(copied) != numberedRecords {
		t.Fatalf("with seed %d, %d records were copied", c.Config.Seed, len(copied))
	}
	for _, r := range copied {
		n, _ := strconv.Atoi(string(r.Value))
		if n != next[n%numberedPartitions] {
			t.Fatalf("with seed %d, record %d comes in the place of %d", c.Config.Seed, n, next[n%numberedPartitions])
		}
		next[n%numberedPartitions] += numberedPartitions
	}
}

func TestARescaleKeepsABacklogAheadOfItsPartitionsUnreadRecords(t *testing.T) {
	for name, test := range map[string]struct {
		other  string
		copies func(s beam.Scope, in beam.PCollection) beam.PCollection
	}{
		"behind the read": {"", func(s beam.Scope, in beam.PCollection) beam.PCollection { return beam.ParDo(s, copyOfValue, in) }},
		"behind a Flatten": {"more", func(s beam.Scope, in beam.PCollection) beam.PCollection {
			return beam.ParDo(s, copyOfValue, beam.Flatten(s, in, kafkaio.Read(s, nowhere, "more")))
		}},
		"with a side input": {"", func(s beam.Scope, in beam.PCollection) beam.PCollection {
			return beam.ParDo(s, copyWithSide, in, beam.SideInput{Input: beam.Create(s, "ready")})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := sim.Config{Harness: inProcess, Slots: 1, Slow: true, Input: numbered(func(i int) int { return i / 30 * 1000 }, test.other)}
			cfg.Plan = planned(t, func(s beam.Scope) {
				kafkaio.Write(s, nowhere, "copy", test.copies(s, kafkaio.Read(s, nowhere, "in")))
			})
			backlogged := 0
			for cfg.Seed = range 12 {
				if c := stoppedWithBacklog(t, cfg); c != nil {
					backlogged++
					requireCopiedInOrder(t, c)
				}
			}
			if backlogged == 0 {
				t.Error("no seed has had a backlog")
			}
		})
	}
}

// stoppedWithBacklog returns the job as it was at its first commit with a backlog, or nil.
func stoppedWithBacklog(t *testing.T, cfg sim.Config) (stopped *sim.Cluster) {
	cfg.OnCommit = func(c *sim.Cluster) {
		if backlogs, _ := backlogsOf(t, c, 0); stopped == nil && len(backlogs.Stages) > 0 {
			var err error
			stopped, err = sim.Resume(sim.Config{Plan: cfg.Plan, Harness: inProcess, Seed: cfg.Seed, Input: c.Config.Input}, c.Snapshot())
			must(t, err)
		}
	}
	_, err := sim.New(cfg).Run(t.Context(), 1, 0)
	must(t, err)
	return stopped
}

func TestARescaleKeepsRecordsThatWaitForASideInputAheadOfTheirPartitions(t *testing.T) {
	cfg := sim.Config{Harness: inProcess, Slots: 1, Input: numbered(func(i int) int { return i / 30 * 1000 }, "")}
	cfg.Plan = planned(t, func(s beam.Scope) {
		signals := beam.WindowInto(s, beamwindow.NewGlobalWindows(), beam.ParDo(s, valueOf, kafkaio.Read(s, nowhere, "signal")),
			beam.Trigger(trigger.Repeat(trigger.AfterCount(1))), beam.PanesDiscard())
		kafkaio.Write(s, nowhere, "copy", beam.ParDo(s, copyWithSide, kafkaio.Read(s, nowhere, "in"), beam.SideInput{Input: signals}))
	})
	signal := arrival(2000, 0, 0, "go")
	signal.Topic = "signal"
	cfg.Input = append(cfg.Input, signal)
	for cfg.Seed = range 12 {
		c := sim.New(cfg)
		must(t, c.Settle(t.Context()))
		requireCopiedInOrder(t, c)
	}
}

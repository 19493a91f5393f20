package sim_test

import (
	"testing"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/state/hashlog"
)

func TestTheRealStoreSurvivesCrashesAndReordering(t *testing.T) {
	apps := append(applications(t), application{name: "workload", Config: sim.Config{Plan: planOf(t, marshal(t, workload))}})
	ran, recovered, rebuilt, takenOver := 0, 0, 0, 0
	for _, app := range apps {
		t.Run(app.name, func(t *testing.T) {
			want := undisturbed(t, app.Config)
			eachSeed(t, 3, func(t *testing.T, seed uint64) {
				job := app.Config
				job.StateDir = t.TempDir()
				// Two seeds of three lower the limits at which a log compacts, starts a file and overflows into Pebble.
				if seed%3 < 2 {
					job.LogOptions = hashlog.Options{MostKeys: 6 << (4 * (seed % 3)), Slack: 500, SegmentSize: 2000}
				}
				if app.name == "large" || app.name == "draining" {
					// A split in the middle of a tick would lose the script's watermark, and so change the next elements' times.
					job.Budget, job.LogOptions.SegmentSize = 16<<20, 256<<10
				}
				c, got := disturb(t, job, seed)
				want.mustBe(t, got)
				ran, recovered, rebuilt, takenOver = ran+1, recovered+c.Recovered, rebuilt+c.Rebuilt, takenOver+c.TakenOver
			})
		})
	}
	t.Logf("in %d runs, %d starts went on from the store of a crashed process, %d from a standby's, and %d rebuilt theirs", ran, recovered, takenOver, rebuilt)
	if ran >= 3*len(apps) && (recovered == 0 || rebuilt == 0 || takenOver == 0) {
		t.Error("want some of each")
	}
}

package weirtest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

func TestStateAndTimersOutlastARestart(t *testing.T) {
	builds := 0
	d := weirtest.NewDriver(t, both(tallying("Tally", false), func(beam.Scope, kafkaio.Cluster) { builds++ }))
	d.PutRecords("in", record("a", "1", morning))
	d.Restart()
	d.PutRecords("in", record("a", "2", morning))
	d.AdvanceClock(30 * time.Second)
	expect(t, d.Read("out"), "a=1", "a=3")

	d.Restart()
	d.AdvanceClock(30 * time.Second)
	expect(t, d.Read("out"), "a=quiet")
	d.Restart()
	d.AdvanceWatermark(morning.Add(time.Hour))
	expect(t, d.Read("out"), "a=stale")
	if builds != 4 {
		t.Errorf("the pipeline was built %d times", builds)
	}
}

func TestOpenWindowsAndTheWatermarkOutlastARestart(t *testing.T) {
	d := weirtest.NewDriver(t, byMinute())
	d.AdvanceWatermark(morning)
	d.PutRecords("in", record("a", "1", morning))
	d.Restart()
	d.PutRecords("in", record("a", "2", morning), record("late", "1", morning.Add(-time.Hour)))
	d.EndInput()
	d.Restart()
	expect(t, d.Read("out"), "a=3")
}

func TestAChangedPipelineGoesOnFromTheState(t *testing.T) {
	d := weirtest.NewDriver(t, tallying("Tally", false))
	d.PutRecords("in", record("a", "1", morning))
	d.RestartWith(both(func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "audit", kafkaio.Read(s, cluster, "out"))
	}, tallying("Tally", false)))
	d.PutRecords("in", record("a", "2", morning))
	expect(t, d.Read("out"), "a=1", "a=3")
	expect(t, d.Read("audit"), "a=1", "a=3") // The new read starts at the beginning.
}

func TestAPipelineThatWouldMisreadTheStateIsRefused(t *testing.T) {
	d := weirtest.NewDriver(t, tallying("Tally", false))
	d.Put("in", "a", "1")
	d.RestartWith(tallying("Renamed", false))
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "removed or renamed") {
		t.Errorf("the job's error is %v", err)
	}
	d.RestartWith(tallying("Tally", false))
	d.Put("in", "a", "2")
	expect(t, d.Read("out"), "a=1", "a=3")
}

func TestAFailedJobMeetsItsRecordAgainUntilItIsMended(t *testing.T) {
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "out", beam.ParDo(s, total, beam.ParDo(s, keyed, kafkaio.Read(s, cluster, "in"))))
	})
	d.Put("in", "a", "1")
	if err := d.Err(); err != nil {
		t.Fatal(err)
	}
	d.Put("in", "b", "poison")
	d.Put("in", "c", "3")
	for range 2 {
		if err := d.Err(); err == nil || !strings.Contains(err.Error(), "poison") {
			t.Fatalf("the job's error is %v", err)
		}
		d.Restart()
	}
	if d.Err() == nil {
		t.Fatal("the job runs")
	}
	expect(t, d.Read("out"), "a=1")
	d.RestartWith(copying())
	expect(t, d.Read("out"), "b=poison", "c=3")
}

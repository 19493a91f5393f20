package weirtest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

func TestAMistakenCallFailsTheTest(t *testing.T) {
	type driver = *weirtest.Driver
	for want, mistake := range map[string]func(driver){
		`does not read topic "inn"; it reads ["in"]`:   func(d driver) { d.Put("inn", "a", "1") },
		`does not read topic "out"`:                    func(d driver) { d.PutInPartition("out", 0) },
		`does not write topic "in"; it writes ["out"]`: func(d driver) { d.Read("in") },
		`does not write topic "dlq"`:                   func(d driver) { d.DeadLetters("dlq") },
		"has the partitions 0 to 2, and not 3":         func(d driver) { d.PutInPartition("in", 3) },
		`use PutInPartition("in", 1`:                   func(d driver) { d.PutRecords("in", kafkaio.Record{Partition: 1}) },
		"the clock cannot go back":                     func(d driver) { d.AdvanceClock(-time.Second) },
		"after EndInput":                               func(d driver) { d.EndInput(); d.Put("in", "a", "1") },
		"no dead-letter headers":                       func(d driver) { d.Put("in", "a", "1"); d.DeadLetters("out") },
		`parsing "read"`:                               func(d driver) { d.Put("in", "a", "read"); d.Read("out") },
		`parsing "restarted"`:                          func(d driver) { d.Put("in", "a", "restarted"); d.Restart() },
		`parsing "never looked at"`:                    func(d driver) { d.Start(); d.Put("in", "a", "never looked at") },
		"call Restart first":                           func(d driver) { d.Put("in", "a", "x"); _ = d.Err(); d.EndInput() },
	} {
		got := fatalOf(t, func(t testing.TB) { mistake(weirtest.NewDriver(t, tallying("Tally", false))) })
		if !strings.Contains(got, want) {
			t.Errorf("the test failed with %q, want %q", got, want)
		}
	}
}

func TestAMistakenOptionFailsTheTest(t *testing.T) {
	for want, option := range map[string]weirtest.Option{
		"at least one slot":      weirtest.Slots(0),
		"at least one partition": weirtest.Partitions(0),
		"before 1970":            weirtest.ClockAt(time.Time{}),
		"zero value":             {},
		`does not use topic "inn"; it uses ["in" "out"]`: weirtest.Partitions(1, "inn"),
	} {
		if got := fatalOf(t, func(t testing.TB) { weirtest.NewDriver(t, copying(), option) }); !strings.Contains(got, want) {
			t.Errorf("the test failed with %q, want %q", got, want)
		}
	}
}

func TestARecordThatGoesRoundForEverFailsTheJob(t *testing.T) {
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "loop", kafkaio.Read(s, cluster, "loop"))
	})
	d.Put("loop", "a", "1")
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "goes round for ever") {
		t.Errorf("the job's error is %v", err)
	}
}

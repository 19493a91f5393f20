package snippets

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

// weirtest/example_test.go has these, and runs the test.
var (
	bySaleTime kafkaio.ReadOption
	parseSale  weir.Step[kafkaio.Record, weir.KV[string, int]]
	toRecord   func(string, int) kafkaio.Record
)

func revenue(s beam.Scope, cluster kafkaio.Cluster) {
	records := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "sales", bySaleTime)).WithOrigin(dlq.KafkaOrigin)
	sales := weir.ResultKV(weir.Apply(records, "Parse", parseSale))
	sums := stats.SumPerKey(s, beam.WindowInto(s, window.NewFixedWindows(time.Minute), sales.Output))
	kafkaio.Write(s, cluster, "revenue", beam.ParDo(s, toRecord, sums))
	dlq.Write(s, cluster, "dlq", sales.Failures)
}

// TestRevenue tests a pipeline with the driver.
func TestRevenue(t *testing.T) {
	d := weirtest.NewDriver(t, revenue)
	d.Put("sales", "France", `{"amount":30,"time":"2010-12-01T08:26:10Z"}`)
	d.Put("sales", "France", `not JSON`)
	d.Restart()
	d.Put("sales", "France", `{"amount":12,"time":"2010-12-01T08:26:50Z"}`)
	d.AdvanceWatermark(time.Date(2010, 12, 1, 8, 27, 0, 0, time.UTC))

	if sums := d.Read("revenue"); len(sums) != 1 || string(sums[0].Value) != "42" {
		t.Errorf("revenue: %v", sums)
	}
	if failures := d.DeadLetters("dlq"); len(failures) != 1 || failures[0].OriginElement != "not JSON" {
		t.Errorf("dead letters: %v", failures)
	}
}

// Mended expects a job to fail.
func Mended(t *testing.T, d *weirtest.Driver, poison string, mended weirtest.Pipeline) []weir.Failure {
	d.Put("sales", "France", poison)
	if err := d.Err(); err == nil {
		t.Fatal("the job has survived")
	}
	d.RestartWith(mended)
	failures := d.DeadLetters("dlq")
	return failures
}

package weirtest_test

import (
	"encoding/json"
	"strconv"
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

type sale struct {
	Amount int
	Time   time.Time
}

func decode(r kafkaio.Record) (s sale, err error) {
	err = json.Unmarshal(r.Value, &s)
	return s, err
}

var (
	bySaleTime = kafkaio.EventTime(func(r kafkaio.Record) (time.Time, bool) {
		s, err := decode(r)
		return s.Time, err == nil
	})
	parseSale = weir.MapFn(func(r kafkaio.Record) (weir.KV[string, int], error) {
		s, err := decode(r)
		return weir.KV[string, int]{Key: string(r.Key), Value: s.Amount}, err
	})
)

func init() { beam.RegisterFunction(toRecord) }

func toRecord(country string, sum int) kafkaio.Record {
	return kafkaio.Record{Key: []byte(country), Value: []byte(strconv.Itoa(sum))}
}

func revenue(s beam.Scope, cluster kafkaio.Cluster) {
	records := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "sales", bySaleTime)).WithOrigin(dlq.KafkaOrigin)
	sales := weir.ResultKV(weir.Apply(records, "Parse", parseSale))
	sums := stats.SumPerKey(s, beam.WindowInto(s, window.NewFixedWindows(time.Minute), sales.Output))
	kafkaio.Write(s, cluster, "revenue", beam.ParDo(s, toRecord, sums))
	dlq.Write(s, cluster, "dlq", sales.Failures)
}

// TestRevenue is the example of docs/testing.md.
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

// BenchmarkRevenue gives the figure of docs/testing.md.
func BenchmarkRevenue(b *testing.B) {
	for b.Loop() {
		d := weirtest.NewDriver(b, revenue)
		for i := range 10 {
			d.Put("sales", strconv.Itoa(i%2), `{"amount":1,"time":"2010-12-01T08:26:10Z"}`)
		}
		d.Put("sales", "France", `not JSON`)
		d.Restart()
		d.AdvanceClock(time.Hour)
		d.EndInput()
		if sums, failures := d.Read("revenue"), d.DeadLetters("dlq"); len(sums) != 2 || len(failures) != 1 {
			b.Fatalf("got %v and %v", sums, failures)
		}
	}
}

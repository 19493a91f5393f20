package snippets

import (
	"os"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

// Copy reads one topic and writes another.
func Copy(s beam.Scope) {
	cluster := kafkaio.Cluster{BootstrapServers: []string{"localhost:9092"}}
	records := kafkaio.Read(s, cluster, "orders") // a PCollection of kafkaio.Record
	kafkaio.Write(s, cluster, "orders-copy", records)
}

var text = weir.MapFn(func(r kafkaio.Record) (string, error) { return string(r.Value), nil })

// Lines makes the first pipeline a stream.
func Lines(s beam.Scope) beam.PCollection {
	cluster := kafkaio.Cluster{BootstrapServers: []string{"localhost:9092"}}
	records := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "lines"))
	lines := weir.Apply(records, "Text", text).Result().Output
	return lines
}

// Timed takes the event time from the records.
func Timed(s beam.Scope, cluster kafkaio.Cluster, parse func([]byte) (Order, error)) beam.PCollection {
	var byOrderDate = kafkaio.EventTime(func(r kafkaio.Record) (time.Time, bool) {
		order, err := parse(r.Value)
		return order.Date, err == nil
	})

	records := kafkaio.Read(s, cluster, "orders", byOrderDate, kafkaio.OutOfOrder(time.Minute))
	return records
}

// Backfill bounds the jumps of event time.
func Backfill(s beam.Scope, cluster kafkaio.Cluster, byOrderDate kafkaio.ReadOption) beam.PCollection {
	records := kafkaio.Read(s, cluster, "orders", byOrderDate, kafkaio.MaxJump(7*24*time.Hour))
	return records
}

// Secured is a cluster with TLS and SASL.
func Secured() kafkaio.Cluster {
	cluster := kafkaio.Cluster{
		BootstrapServers: []string{"kafka.example.com:9093"},
		TLS:              &kafkaio.TLS{CAFile: "ca.pem"}, // add CertFile and KeyFile for mutual TLS
		SASL:             kafkaio.ScramSHA512("orders", os.Getenv("KAFKA_PASSWORD")),
	}
	return cluster
}

// DeadLetters writes a chain's failures to a topic.
func DeadLetters(s beam.Scope, cluster kafkaio.Cluster, parse weir.Step[kafkaio.Record, Order], encode weir.Step[Order, kafkaio.Record]) {
	in := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "orders")).WithOrigin(dlq.KafkaOrigin)
	orders := weir.Apply(in, "Parse", parse)
	records := weir.Apply(orders, "Encode", encode)

	failures := dlq.EndInTopic(s, cluster, "valid", records)
	dlq.Write(s, cluster, "orders-dlq", failures)
}

// Hourly makes failures of late orders.
func Hourly(s beam.Scope, orders weir.Composer[weir.KV[string, int64]]) (sums, failures beam.PCollection) {
	hourly := orders.WindowInto("Hourly", window.NewFixedWindows(time.Hour), beam.AllowedLateness(10*time.Minute))
	res := weir.ResultKV(hourly) // res.Failures has the late ones
	totals := stats.SumPerKey(s, res.Output)
	return totals, res.Failures
}

package snippets

import (
	"context"
	"hash/crc32"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

var byRegion = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) {
	order, err := parseOrderRecord(r.Value)
	return kafkaio.Record{Topic: "invoices." + order.Region, Key: r.Key, Value: r.Value}, err
})

func parseOrderRecord([]byte) (order struct{ Region string }, err error) { return order, nil }

// Route reads a pattern, and writes each record to the topic of its region.
func Route(s beam.Scope, cluster kafkaio.Cluster) {
	records := kafkaio.ReadPattern(s, cluster, `orders\..*`)
	in := weir.Of[kafkaio.Record](s, records).WithOrigin(dlq.KafkaOrigin).With(kafkaio.CarryHeaders("traceparent", "tracestate"))
	failures := dlq.EndInTopics(s, cluster, []string{"invoices.eu", "invoices.us"}, weir.Apply(in, "Route", byRegion))
	dlq.Write(s, cluster, "routing-dlq", failures)
}

// ReadSeveral has two reads of many topics.
func ReadSeveral(s beam.Scope, cluster kafkaio.Cluster) (beam.PCollection, beam.PCollection) {
	orders := kafkaio.ReadTopics(s.Scope("Orders"), cluster, []string{"web-orders", "shop-orders"})
	events := kafkaio.ReadPattern(s.Scope("Events"), cluster, `tenant\..*\.events`, kafkaio.Except(`tenant\.test\..*`))
	return orders, events
}

type likeLibrdkafka struct {
	Cluster kafkaio.Cluster
	count   int
}

func (p *likeLibrdkafka) Setup(ctx context.Context) (err error) {
	p.count, err = kafkaio.Partitions(ctx, p.Cluster, "ledger")
	return err
}

func (p *likeLibrdkafka) Process(_ context.Context, r kafkaio.Record, emit func(kafkaio.Record)) error {
	r.Partition = int32(crc32.ChecksumIEEE(r.Key) % uint32(p.count))
	emit(r)
	return nil
}

var partition = weir.StructFn[*likeLibrdkafka]()

// ChoosePartitions hashes keys in a way of its own.
func ChoosePartitions(s beam.Scope, cluster kafkaio.Cluster, records weir.Composer[kafkaio.Record]) beam.PCollection {
	placed := weir.Apply(records, "Partition", partition(&likeLibrdkafka{Cluster: cluster}))
	failures := dlq.EndInTopic(s, cluster, "ledger", placed, kafkaio.ToPartition())
	return failures
}

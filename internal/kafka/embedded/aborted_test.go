package embedded_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

func TestAbortedRecordsStayHiddenWhenAResponseIsFull(t *testing.T) {
	broker, err := embedded.Start(t.TempDir(), 0)
	must(t, err)
	defer broker.Close()
	const partitions = 2
	writer, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.DefaultProduceTopic("t"), kgo.TransactionalID("id"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
	must(t, err)
	defer writer.Close()
	_, err = kadm.NewClient(writer).CreateTopic(t.Context(), partitions, 1, nil, "t")
	must(t, err)
	write := func(key string, batches int32, end kgo.TransactionEndTry) {
		must(t, writer.BeginTransaction())
		for i := range batches {
			must(t, writer.ProduceSync(t.Context(), &kgo.Record{Partition: i % partitions, Key: []byte(key), Value: make([]byte, 1000)}).FirstErr())
		}
		must(t, writer.EndTransaction(t.Context(), end))
	}
	write("aborted", 20, kgo.TryAbort)
	write("committed", partitions, kgo.TryCommit)

	reader, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.ConsumeTopics("t"), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(2500))
	must(t, err)
	defer reader.Close()
	for read := 0; read < partitions; {
		fetches := reader.PollFetches(t.Context())
		must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if string(r.Key) != "committed" {
				t.Fatalf("read the aborted record at offset %d", r.Offset)
			}
			read++
		}
	}
}

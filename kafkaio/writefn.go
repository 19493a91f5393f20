package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

func init() { register.DoFn2x1[context.Context, Record, error](&writeFn{}) }

// writeFn ends a bundle only when the brokers have acknowledged all its records.
type writeFn struct {
	Cluster     Cluster
	Topic       string
	AtLeastOnce bool
	DeadLetters bool `json:",omitempty"`

	// resolved is set only in the process that builds the pipeline.
	resolved spec.Cluster

	checked  bool
	conn     keptClient
	batching *conn.Batching
	// producer is set from a bundle's start to its end.
	producer *producer
	limit    int
	// home chooses the partition of records with neither key nor source.
	home int32
}

const bufferBytes = 8 << 20

func (fn *writeFn) WeirWrite() spec.Write {
	return spec.Write{Cluster: fn.resolved, Topic: fn.Topic, AtLeastOnce: fn.AtLeastOnce, DeadLetters: fn.DeadLetters}
}

func (fn *writeFn) Setup() { fn.home = rand.Int32() }

// StartBundle connects, so that a missing topic fails even a bundle with no record.
func (fn *writeFn) StartBundle(ctx context.Context) error {
	fn.abandon()
	client := fn.conn.take()
	if client == nil {
		var err error
		if client, err = fn.connect(ctx); err != nil {
			return err
		}
	}
	fn.producer = newProducer(ctx, client, fn.batching)
	return nil
}

func (fn *writeFn) connect(ctx context.Context) (*kgo.Client, error) {
	if !fn.checked {
		if err := fn.WeirCheck(ctx, slog.Default()); err != nil {
			return nil, err
		}
		fn.checked = true
	}
	client, err := fn.newClient(ctx)
	if err != nil {
		return nil, err
	}
	topic, err := conn.DescribeTopic(ctx, client, fn.Topic)
	if err != nil {
		client.Close()
		return nil, err
	}
	fn.limit = min(topic.MaxMessageBytes, conn.LargestBatch)
	fn.batching.Add(topic, fn.limit)
	return client, nil
}

func (fn *writeFn) newClient(ctx context.Context) (*kgo.Client, error) {
	if fn.batching == nil {
		fn.batching = new(conn.Batching)
	}
	return fn.Cluster.connect(ctx,
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int { return partitionOf })),
		fn.batching.Option(),
		// Only a flush ever waits for the brokers.
		kgo.MaxBufferedRecords(math.MaxInt32),
	)
}

func partitionOf(r *kgo.Record, partitions int) int {
	if r.Key != nil {
		return conn.Partition(r.Key, partitions)
	}
	return int(uint32(r.Partition) % uint32(partitions))
}

func (fn *writeFn) ProcessElement(ctx context.Context, r Record) error {
	spec := r.spec()
	if err := spec.CheckTimestamp(); err != nil {
		return fn.fail(fmt.Errorf("%s: %w; correct its Timestamp, or clear it to use the wall clock", r.describe(), err))
	}
	size := spec.Size()
	if size > fn.limit {
		return fn.fail(fmt.Errorf("%s takes %d bytes, over the topic's limit of %d; raise its max.message.bytes, or filter such records out: %w",
			r.describe(), size, fn.limit, kerr.MessageTooLarge))
	}
	record := conn.ToKgo(&spec, fn.Topic)
	record.Partition = r.Partition
	if r.Topic == "" {
		record.Partition = fn.home
	}
	fn.producer.send(record)
	fn.producer.unflushed += size
	if fn.producer.unflushed >= bufferBytes {
		return fn.flush(ctx)
	}
	return nil
}

func (r Record) describe() string {
	if r.Topic == "" {
		return "a record"
	}
	return fmt.Sprintf("the record from offset %d of partition %d of topic %q", r.Offset, r.Partition, r.Topic)
}

// flush waits until all the records so far are written.
func (fn *writeFn) flush(ctx context.Context) error {
	for started := time.Now(); ; {
		unwritten, err := fn.producer.finish(ctx)
		// A password is being rotated. The new client waits for that.
		rotating := conn.IsLoginFailure(err) && time.Since(started) < outageTimeout
		if err == nil {
			return nil
		} else if !errors.Is(err, conn.ErrResend) && !rotating {
			return fn.fail(err)
		}
		fn.abandon()
		client, err := fn.newClient(ctx)
		if err != nil {
			return fn.fail(err)
		}
		fn.producer = newProducer(ctx, client, fn.batching)
		for _, r := range unwritten {
			fn.producer.send(r)
		}
	}
}

func (fn *writeFn) FinishBundle(ctx context.Context) error {
	if err := fn.flush(ctx); err != nil {
		return err
	}
	if fn.producer.unwatch() {
		fn.conn.keep(fn.producer.client)
	}
	fn.producer = nil
	return nil
}

func (fn *writeFn) Teardown() {
	fn.abandon()
	fn.conn.close()
}

func (fn *writeFn) fail(err error) error {
	fn.abandon()
	if refusal, ok := errors.AsType[*conn.Refusal](err); ok {
		err = refusal.Explain(conn.WriteRemedies)
	}
	if errors.Is(err, kerr.ClusterAuthorizationFailed) { // A client that may write to no topic gets no producer id.
		err = fmt.Errorf("access is denied; check the ACLs of this client's principal: %w", err)
	}
	return conn.TopicError("writing to", fn.Topic, err)
}

// abandon drops the records of a failed bundle.
func (fn *writeFn) abandon() {
	if fn.producer != nil && fn.producer.unwatch() {
		fn.producer.client.Close()
	}
	fn.producer = nil
}

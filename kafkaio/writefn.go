package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"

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

	// resolved is set only in the process that builds the pipeline.
	resolved spec.Cluster

	conn keptClient
	// producer is set from a bundle's start to its end.
	producer *producer
	limit    int
	// home chooses the partition of records with neither key nor source.
	home int32
}

// producer is a client in use by one bundle.
type producer struct {
	*kgo.Client
	failure atomic.Pointer[error]
	// unflushed is the size of the records since the last flush.
	unflushed int
	// unwatch keeps the client open when the bundle's context ends.
	unwatch func() bool
}

const (
	// These are the batch sizes that franz-go accepts under its default request size.
	smallestBatch, largestBatch = 512, 96 << 20
	bufferBytes                 = 8 << 20
)

func (fn *writeFn) WeirWrite() spec.Write {
	return spec.Write{Cluster: fn.resolved, Topic: fn.Topic, AtLeastOnce: fn.AtLeastOnce}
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
	// A bundle that another step fails is never finished.
	fn.producer = &producer{Client: client, unwatch: context.AfterFunc(ctx, client.Close)}
	return nil
}

func (fn *writeFn) connect(ctx context.Context) (*kgo.Client, error) {
	limit, err := MaxRecordSize(ctx, fn.Cluster, fn.Topic)
	if err != nil {
		return nil, err
	}
	fn.limit = min(limit, largestBatch)
	return fn.Cluster.connect(ctx,
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int { return partitionOf })),
		kgo.ProducerBatchMaxBytes(int32(max(fn.limit, smallestBatch))),
		// Only flush ever waits for the brokers.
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
	fn.producer.Produce(ctx, record, fn.producer.acknowledged)
	fn.producer.unflushed += size
	if fn.producer.unflushed >= bufferBytes {
		if err := fn.producer.flush(ctx); err != nil {
			return fn.fail(err)
		}
	}
	return nil
}

func (r Record) describe() string {
	if r.Topic == "" {
		return "a record"
	}
	return fmt.Sprintf("the record from offset %d of partition %d of topic %q", r.Offset, r.Partition, r.Topic)
}

func (p *producer) acknowledged(_ *kgo.Record, err error) {
	if err != nil {
		failure := err
		p.failure.CompareAndSwap(nil, &failure)
	}
}

// flush has its own time-out, because franz-go's delivery time-out counts from a
// record's timestamp, and so fails an old record at once.
func (p *producer) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, outageTimeout, fmt.Errorf("a broker has been unreachable or unready for %v", outageTimeout))
	defer cancel()
	p.unflushed = 0
	if p.Flush(ctx) != nil {
		return context.Cause(ctx)
	}
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (fn *writeFn) FinishBundle(ctx context.Context) error {
	if err := fn.producer.flush(ctx); err != nil {
		return fn.fail(err)
	}
	if fn.producer.unwatch() {
		fn.conn.keep(fn.producer.Client)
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
	if errors.Is(err, kerr.ClusterAuthorizationFailed) { // A client that may write to no topic gets no producer id.
		err = fmt.Errorf("access is denied; check the ACLs of this client's principal: %w", err)
	}
	return conn.TopicError("writing to", fn.Topic, err)
}

// abandon drops the records of a failed bundle.
func (fn *writeFn) abandon() {
	if fn.producer != nil && fn.producer.unwatch() {
		fn.producer.Close()
	}
	fn.producer = nil
}

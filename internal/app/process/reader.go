package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// reader reads the committed records of some partitions, transaction
// markers included, since only they show that the end has been reached.
//
// Each slot has its own clients. One that does not poll then fetches nothing,
// and no slot's backlog stands in another's way.
type reader struct {
	client *kgo.Client
	// topic is the one that errors name. Of several, it is that of the last error.
	topic string
	limit int // of a fetch
	meter *fetchMeter
	// stableEnd is the last stable offset as of the latest fetch, for a reader of one partition.
	stableEnd int64
}

// newReader takes a client from clients.openOn or clients.openInternal.
func newReader(client *kgo.Client, topic string) *reader {
	return &reader{client: client, topic: topic, limit: policy.FirstFetch, meter: client.OptValue(kgo.WithDecompressor).(*fetchMeter)}
}

func consumerOptions(partitions map[string]map[int32]kgo.Offset) []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumePartitions(partitions),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.FetchMaxPartitionBytes(policy.FirstFetch),
		kgo.FetchMaxBytes(policy.FirstFetch),
	}
}

func (r *reader) poll(ctx context.Context) ([]*kgo.Record, error) {
	fetches := r.client.PollFetches(ctx)
	for _, failed := range fetches.Errors() {
		if !errors.Is(failed.Err, errPostponed) {
			r.topic = cmp.Or(failed.Topic, r.topic)
			return nil, fromKafka(conn.TopicError(fmt.Sprintf("reading partition %d of", failed.Partition), r.topic, failed.Err))
		}
	}
	fetches.EachPartition(func(p kgo.FetchTopicPartition) { r.stableEnd = max(r.stableEnd, p.LastStableOffset) })
	records := fetches.Records()
	memory := memoryOf(records)
	r.meter.polled(records, memory)
	r.limit = policy.NextFetch(r.limit, memory, r.meter.memory.shares().Poll)
	r.client.UpdateFetchMaxBytes(int32(r.limit), int32(r.limit))
	return records, nil
}

const (
	recordMemory = int(unsafe.Sizeof(kgo.Record{}))
	headerMemory = int(unsafe.Sizeof(kgo.RecordHeader{}))
)

func memoryOf(records []*kgo.Record) int {
	memory := len(records) * recordMemory
	for _, record := range records {
		memory += len(record.Key) + len(record.Value)
		for _, h := range record.Headers {
			memory += headerMemory + len(h.Key) + len(h.Value)
		}
	}
	return memory
}

// fetched is the outcome of one poll.
type fetched struct {
	records []*kgo.Record
	err     error
}

// feedFrom polls until ctx ends, one poll ahead of the receiver.
func feedFrom[Event any](ctx context.Context, r *reader, to chan<- Event, event func(fetched) Event) {
	for {
		var next Event
		panicked := guarded("the reader of topic "+r.topic, func() error {
			records, err := r.poll(ctx)
			next = event(fetched{records, err})
			return nil
		})
		if panicked != nil {
			next = event(fetched{err: panicked})
		}
		select {
		case to <- next:
		case <-ctx.Done():
			return
		}
	}
}

func unreadable(r *kgo.Record, cause error) error {
	return fmt.Errorf("cannot read the record in topic %s, partition %d, offset %d: %w", r.Topic, r.Partition, r.Offset, cause)
}

package process

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// reader reads the committed records of some partitions of a topic, transaction
// markers included, since only they show that the end has been reached.
//
// Each slot has its own clients. One that does not poll then fetches nothing,
// and no slot's backlog stands in another's way.
type reader struct {
	client *kgo.Client
	topic  string
	limit  int // of a fetch
}

func newReader(client *kgo.Client, topic string) *reader {
	return &reader{client: client, topic: topic, limit: policy.FirstFetch}
}

func consumerOptions(partitions map[string]map[int32]kgo.Offset) []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumePartitions(partitions),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.FetchMaxPartitionBytes(policy.FirstFetch),
		kgo.FetchMaxBytes(policy.FirstFetch),
		kgo.WithPools(&fetchedMemory),
	}
}

func (r *reader) poll(ctx context.Context) ([]*kgo.Record, error) {
	fetches := r.client.PollFetches(ctx)
	if failed := fetches.Errors(); len(failed) > 0 {
		return nil, fromKafka(conn.TopicError(fmt.Sprintf("reading partition %d of", failed[0].Partition), r.topic, failed[0].Err))
	}
	records := fetches.Records()
	r.limit = policy.NextFetch(r.limit, memoryOf(records))
	r.client.UpdateFetchMaxBytes(int32(r.limit), int32(r.limit))
	return records, nil
}

func memoryOf(records []*kgo.Record) int {
	memory := len(records) * int(unsafe.Sizeof(kgo.Record{}))
	for _, record := range records {
		memory += len(record.Key) + len(record.Value)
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
		var got fetched
		got.err = guarded("the reader of topic "+r.topic, func() (err error) {
			got.records, err = r.poll(ctx)
			return err
		})
		select {
		case to <- event(got):
		case <-ctx.Done():
			return
		}
	}
}

func unreadable(r *kgo.Record, cause error) error {
	return fmt.Errorf("cannot read the record in topic %s, partition %d, offset %d: %w", r.Topic, r.Partition, r.Offset, cause)
}

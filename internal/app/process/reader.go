package process

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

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
	limit  int32 // of a fetch, once it has changed
}

// Kafka limits a fetch by its compressed bytes, which may take a hundred times
// that in memory. So the limit follows what the last poll came to.
const (
	pollMemory                  = 2 << 20
	smallestFetch, largestFetch = 64 << 10, 1 << 20
	recordMemory                = int(unsafe.Sizeof(kgo.Record{}))
)

func consumerOptions(partitions map[string]map[int32]kgo.Offset) []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumePartitions(partitions),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.FetchMaxPartitionBytes(smallestFetch),
		kgo.FetchMaxBytes(smallestFetch),
		kgo.WithPools(&fetchedMemory),
	}
}

func (c *Config) newReader(topic string, partition int, offset int64) (*reader, error) {
	client, err := c.newClient(consumerOptions(map[string]map[int32]kgo.Offset{topic: {int32(partition): kgo.NewOffset().At(offset)}})...)
	return &reader{client: client, topic: topic}, err
}

func (r *reader) poll(ctx context.Context) ([]*kgo.Record, error) {
	fetches := r.client.PollFetches(ctx)
	if failed := fetches.Errors(); len(failed) > 0 {
		return nil, fromKafka(conn.TopicError(fmt.Sprintf("reading partition %d of", failed[0].Partition), r.topic, failed[0].Err))
	}
	records := fetches.Records()
	r.adjust(records)
	return records, nil
}

func (r *reader) adjust(records []*kgo.Record) {
	memory := len(records) * recordMemory
	for _, record := range records {
		memory += len(record.Key) + len(record.Value)
	}
	limit := max(r.limit, smallestFetch)
	switch {
	case memory > pollMemory:
		limit = max(limit/2, smallestFetch)
	case memory < pollMemory/3 && memory >= int(limit)/2: // A poll that is far from the limit says nothing about it.
		limit = min(limit*2, largestFetch)
	}
	r.limit = limit
	r.client.UpdateFetchMaxBytes(limit, limit)
}

// fetched is the outcome of one poll.
type fetched struct {
	records []*kgo.Record
	err     error
}

// feedFrom polls until ctx ends, one poll ahead of the receiver.
func feedFrom[Event any](ctx context.Context, r *reader, to chan<- Event, event func(fetched) Event) {
	for {
		records, err := r.poll(ctx)
		select {
		case to <- event(fetched{records, err}):
		case <-ctx.Done():
			return
		}
	}
}

func unreadable(r *kgo.Record, cause error) error {
	return fmt.Errorf("cannot read the record in topic %s, partition %d, offset %d: %w", r.Topic, r.Partition, r.Offset, cause)
}

// listOffset asks for one end of a partition, with one of kadm's methods.
func listOffset(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string, partition int) (int64, error) {
	var found kadm.ListedOffset
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	err := retry(ctx, func() (bool, error) {
		offsets, err := list(ctx, topic)
		var ok bool
		if found, ok = offsets.Lookup(topic, int32(partition)); ok {
			err = found.Err
		} else if err == nil {
			err = kerr.UnknownTopicOrPartition
		}
		return err == nil || isPermanent(err), err
	})
	if err != nil {
		return 0, fromKafka(fmt.Errorf("finding the offsets of topic %s, partition %d: %w", topic, partition, err))
	}
	return found.Offset, nil
}
